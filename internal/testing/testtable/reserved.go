package testtable

// Reserved returns a column of longs with one of the spec's reserved field ids. Adding it,
// committing rows and dropping it again leaves files that store row lineage.
func Reserved(name string, id int) Column { return Column{Name: name, Type: "long", id: id} }

package nodes

func (v *rowsView) splitMembers() []member { return nil }

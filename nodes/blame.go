package nodes

func (v *rowsView) historyMembers() []member { return nil }

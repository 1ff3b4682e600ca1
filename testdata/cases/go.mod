// A module of its own keeps the cases out of bergfs's module zip, which
// cannot hold the directory names of partitions.awkward.
module cases

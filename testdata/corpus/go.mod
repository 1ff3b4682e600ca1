// A module of its own keeps the corpus out of bergfs's module zip, which
// cannot hold the directory names of partitions.awkward.
module corpus

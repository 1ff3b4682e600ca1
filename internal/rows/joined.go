package rows

import (
	"context"
	"crypto/sha256"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
)

// joined is a source of one part, which a step has made of the first parts of another.
type joined struct {
	input Source
	// inputs is how many parts of the input may decide the rows.
	inputs int
	// step covers all that the step adds to the input.
	step string
	part Part
}

func (j *joined) Schema() *iceberg.Type    { return j.input.Schema() }
func (j *joined) Key() string              { return Digest(j.input.Key(), j.step) }
func (j *joined) Len() int                 { return 1 }
func (j *joined) Part(int) Part            { return j.part }
func (j *joined) Estimate() Estimate       { return j.part.Estimate() }
func (j *joined) Workers() int             { return 1 }
func (j *joined) Account() *memory.Account { return j.input.Account() }

// PartName goes by the input's names, which unlike its keys are the same on every host.
func (j *joined) PartName(_, _ int) (string, error) {
	names := sha256.New()
	for i := range j.inputs {
		name, err := j.input.PartName(i, 0)
		if err != nil {
			return "", err
		}
		_, _ = io.WriteString(names, name+"/") // A hash takes all bytes.
	}
	return "part-00000-" + Digest(string(names.Sum(nil)), j.step)[:nameHashDigits], nil
}

// partKey is the Key of the one part, if so many parts of the input decide its rows.
func (j *joined) partKey(ctx context.Context, inputs int) (string, error) {
	keys := sha256.New()
	mayHaveRows := false
	keyAt := func(ctx context.Context, i int) (string, error) { return j.input.Part(i).Key(ctx) }
	err := parallel.InOrder(ctx, inputs, j.input.Workers(), keyAt, func(_ context.Context, _ int, key string) error {
		mayHaveRows = mayHaveRows || key != ""
		_, err := io.WriteString(keys, key+"/")
		return err
	})
	if !mayHaveRows || err != nil {
		return "", err
	}
	return Digest(j.Key(), string(keys.Sum(nil))), nil
}

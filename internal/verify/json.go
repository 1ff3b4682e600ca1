package verify

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// WriteJSON writes a line for each table. Problems are encoded one at a time, as
// together they can name every snapshot once for every file.
func (reports Reports) WriteJSON(output io.Writer) error {
	w := bufio.NewWriter(output)
	for _, r := range reports {
		head, err := json.Marshal(r)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, `%s,"problems":[`, bytes.TrimSuffix(head, []byte("}")))
		for i, p := range r.Problems {
			text, err := json.Marshal(p)
			if err != nil {
				return err
			}
			if i > 0 {
				fmt.Fprint(w, ",")
			}
			fmt.Fprintf(w, "%s", text)
		}
		fmt.Fprintln(w, "]}")
	}
	return w.Flush()
}

package progress

import "context"

type subjectKey struct{}

// WithSubject says which path the work under a context is for.
func WithSubject(ctx context.Context, path string) context.Context {
	return context.WithValue(ctx, subjectKey{}, path)
}

// Subject returns the path that a context's work is for, or "".
func Subject(ctx context.Context) string {
	path, _ := ctx.Value(subjectKey{}).(string)
	return path
}

package s3

// SetWindowKeys lets a small directory take several windows.
func (h *Handler) SetWindowKeys(size int) { h.windows.size = size }

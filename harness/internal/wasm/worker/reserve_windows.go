package worker

func reserve(size int) ([]byte, error) { return make([]byte, size), nil }

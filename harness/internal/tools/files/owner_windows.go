package files

import "io/fs"

func keepOwner(string, fs.FileInfo) {}

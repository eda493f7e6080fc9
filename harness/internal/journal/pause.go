package journal

import (
	"errors"
	"os"
)

// Pause lets another process have the session, but keeps what was read of it.
// Nothing may be written until Resume. Neither may overlap a write.
func (j *Journal) Pause() (err error) {
	if j.paused {
		return nil
	}
	j.left, err = j.file.Stat()
	return errors.Join(err, j.Close())
}

// Resume takes a paused journal's session again. It reports false, and takes
// nothing, if that was changed or stopped meanwhile and so must be opened anew.
func (s Store) Resume(j *Journal) (bool, error) {
	if !j.paused {
		return true, nil
	}
	if j.left == nil || !exists(j.file.Name()) {
		return false, nil
	}
	f, err := openFile(j.dir, s.Owner)
	if err != nil {
		return false, err
	}
	now, err := f.Stat()
	if err != nil || archived(j.dir) || !unchanged(j.left, now) || now.Size() != j.file.size.Load() {
		return false, errors.Join(err, f.close())
	}
	f.size.Store(now.Size())
	f.synced = j.file.synced
	j.file, j.paused, j.left = f, false, nil
	return true, nil
}

func unchanged(before, now os.FileInfo) bool {
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime())
}

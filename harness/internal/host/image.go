package host

import (
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/harness/harness/harness/internal/api"
)

// maxImage is the most that every provider takes, in bytes.
const maxImage = 5 << 20

// ReadImage returns a file as an image for a prompt.
func ReadImage(path string) (api.Content, error) {
	refuse := func(why string) (api.Content, error) {
		return api.Content{}, &api.Error{
			Kind: api.Misuse, Code: "bad_image", Message: fmt.Sprintf("the image %s cannot be used: %s", path, why),
			Hint: fmt.Sprintf("give a PNG, JPEG, GIF or WebP file of at most %d MB", maxImage>>20),
		}
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxImage) {
		return refuse("it is too large, or no plain file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return refuse(err.Error())
	}
	kind := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return refuse("it holds " + kind)
	}
	return api.Content{Type: "image", MIMEType: kind, Data: data}, nil
}

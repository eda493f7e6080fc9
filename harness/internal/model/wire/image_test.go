package wire

import (
	"bytes"
	"image"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestImagesAreMadeToFit(t *testing.T) {
	encode := func(picture image.Image) []byte {
		var out bytes.Buffer
		if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&out, picture); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	small := image.NewGray(image.Rect(0, 0, 8, 4))
	var animation bytes.Buffer
	if err := gif.Encode(&animation, small, nil); err != nil {
		t.Fatal(err)
	}
	noise := image.NewNRGBA(image.Rect(0, 0, 1200, 1200))
	if _, err := rand.NewChaCha8([32]byte{}).Read(noise.Pix); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		data []byte
		want string // the type, or why it is left out
		size image.Point
	}{
		"small":                    {encode(small), "image/png", image.Pt(8, 4)},
		"wide":                     {encode(image.NewGray(image.Rect(0, 0, 9000, 2))), "image/png", image.Pt(2000, 1)},
		"gif":                      {animation.Bytes(), "image/png", image.Pt(8, 4)},
		"heavy":                    {encode(noise), "image/jpeg", image.Pt(1200, 1200)},
		"bad checksum in metadata": {slices.Insert(encode(small), 33, []byte("\x00\x00\x00\x01tEXtx0000")...), "image/png", image.Pt(8, 4)},
		"truncated":                {data: encode(small)[:50], want: "damaged"},
		"svg":                      {data: []byte("<svg/>"), want: "not a PNG"},
		"bomb":                     {data: []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"), want: "65535 by 65535"},
		"empty":                    {want: "empty"},
	} {
		part := (&images{traits: func() Traits { return Traits{} }}).part(c.data)
		config, _, _ := image.DecodeConfig(bytes.NewReader(part.Image))
		if !strings.Contains(part.MIMEType+part.Text, c.want) || image.Pt(config.Width, config.Height) != c.size || len(part.Image) > maxImageBytes {
			t.Errorf("%s: got %s%s, %d by %d, %d bytes", name, part.MIMEType, part.Text, config.Width, config.Height, len(part.Image))
		}
	}
}

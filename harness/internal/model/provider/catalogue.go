package provider

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/model/wire"
	"github.com/harness/harness/harness/internal/store"
)

// catalogueVersion keys the cache. A test holds it to go.mod.
const catalogueVersion = "v0.52.1"

// Models returns the names of a preset's models. It loads the catalogue.
func Models(name string) []string {
	var names []string
	for _, e := range presets() {
		if e.name == name {
			for _, m := range catalogue(e.catalogue) {
				names = append(names, m.ID)
			}
		}
	}
	return names
}

// catalogue parses every provider's list, so it is slow, and keeps none in memory.
func catalogue(id string) []catwalk.Model {
	if id == "" {
		return nil
	}
	for _, p := range embedded.GetAll() {
		if string(p.ID) == id {
			return p.Models
		}
	}
	return nil
}

// cachedTraits spares all runs but the first the loading of the catalogue.
func cachedTraits(o Options, id, modelName string) wire.Traits {
	if id == "" || o.Dirs.Cache == "" {
		return lookUp(id, modelName)
	}
	name := wire.Hash(catalogueVersion+"/"+id+"/"+modelName, 16) + ".json"
	file := store.File[wire.Traits]{Path: filepath.Join(o.Dirs.Cache, "models", name), Version: 1, Cache: true}
	if traits, err := file.Load(); err == nil && traits.Facts.Window > 0 {
		return traits
	}
	traits := lookUp(id, modelName)
	if err := file.Save(traits); err != nil {
		o.Log.Warn("cannot cache a model's facts", "error", err)
	}
	return traits
}

// lookUp takes a name with or without its date for the same model.
func lookUp(id, name string) wire.Traits {
	models := catalogue(id)
	i := slices.IndexFunc(models, func(m catwalk.Model) bool { return m.ID == name })
	if i < 0 && len(models) > 0 {
		date := regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d)$`)
		undated := date.ReplaceAllString(name, "")
		i = slices.IndexFunc(models, func(m catwalk.Model) bool { return date.ReplaceAllString(m.ID, "") == undated })
	}
	if i < 0 {
		return wire.Traits{Facts: model.Facts{Window: model.DefaultWindow}}
	}
	m := models[i]
	facts := model.Facts{
		Window: cmp.Or(m.ContextWindow, model.DefaultWindow),
		Input:  m.CostPer1MIn, Output: m.CostPer1MOut, CacheRead: m.CostPer1MIn,
		CacheWrite: max(m.CostPer1MIn, m.CostPer1MInCached),
	}
	// The catalogue has the price of a read in either of its two fields.
	for _, price := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if price > 0 {
			facts.CacheRead = min(facts.CacheRead, price)
		}
	}
	return wire.Traits{Facts: facts, TextOnly: !m.SupportsImages, NoReasoning: !m.CanReason, Efforts: m.ReasoningLevels}
}

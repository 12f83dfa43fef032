package wiring

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/demo"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// UseShop starts a demo shop, which takes the place of the main agent's APIs.
// With no state file it is a fresh one that forgets on exit.
func (s *Setup) UseShop(stateFile string) (*demo.Shop, error) {
	shop, err := demo.Start(demo.Config{StateFile: stateFile})
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, shop)
	s.Demo, s.shop = true, shop
	s.API, s.APIURL, s.APIAuth = nil, "", nil
	return shop, nil
}

// UseKeptShop is [Setup.UseShop] for the shop whose state lasts as long as sessions do.
// It comes with its recipes.
func (s *Setup) UseKeptShop(reset bool) (_ *demo.Shop, err error) {
	if s.shopRecipes, err = demo.Recipes(); err != nil {
		return nil, err
	}
	if s.Settings.Store == config.Memory {
		return s.UseShop("")
	}
	state, err := config.MakeDataPath("demo-shop.json")
	if err != nil {
		return nil, err
	}
	if reset {
		if err := os.Remove(state); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return s.UseShop(state)
}

func (s *Setup) shopTools(ctx context.Context) (tool.Source, error) {
	if s.shop == nil {
		if _, err := s.UseKeptShop(false); err != nil {
			return nil, err
		}
	}
	return openapi.Parse(ctx, s.shop.Document, openapi.Config{BaseURL: demo.Address, Client: s.shop.Client, Timeout: time.Duration(s.CallTimeout)})
}

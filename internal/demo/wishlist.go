package demo

import "net/http"

// A wish is a variant that the customer has an eye on. Its id is the variant's.
type wish struct {
	ID string `json:"wish_id"`
	// AlertAt is the price at which the customer wants to be told.
	AlertAt  int  `json:"alert_at"`
	Archived bool `json:"archived"`
}

func (w wish) id() string { return w.ID }

func startingWishes() []wish {
	return []wish{
		{ID: "wren-16", AlertAt: 900}, {ID: "heron-32", AlertAt: 1500}, {ID: "heron-64", AlertAt: 2000},
		{ID: "ember-32", AlertAt: 2400}, {ID: "slate-16", AlertAt: 450}, {ID: "pebble-128", AlertAt: 300},
		{ID: "lark-128", AlertAt: 500}, {ID: "lark-512", AlertAt: 850}, {ID: "hush-sand", AlertAt: 199},
		{ID: "seeds-white", AlertAt: 60}, {ID: "clack-full", AlertAt: 75}, {ID: "vole-grey", AlertAt: 20},
		{ID: "spark-100", AlertAt: 40}, {ID: "tote-green", AlertAt: 45},
	}
}

// shownWish is a wish with what the catalogue says of it today.
type shownWish struct {
	Wish     wish   `json:",embed"`
	Name     string `json:"name"`
	Category string `json:"category"`
	Price    int    `json:"price"`
	Stock    int    `json:"stock"`
}

func (s *state) show(w wish) (shownWish, error) {
	p, err := s.product(productOf(w.ID))
	if err != nil {
		return shownWish{}, err
	}
	v, err := s.variant(w.ID)
	return shownWish{w, v.Name, p.Category, v.Price, v.Stock}, err
}

func listWishes(s *state, _ *http.Request) (any, error) {
	var list []shownWish
	for _, w := range s.Wishes {
		shown, err := s.show(w)
		if err != nil {
			return nil, err
		}
		list = append(list, shown)
	}
	return list, nil
}

func getWish(s *state, r *http.Request) (any, error) {
	i, err := find(s.Wishes, "wish", r.PathValue("wish_id"))
	if err != nil {
		return nil, err
	}
	return s.show(s.Wishes[i])
}

func editWish(s *state, r *http.Request) (any, error) {
	i, err := find(s.Wishes, "wish", r.PathValue("wish_id"))
	if err != nil {
		return nil, err
	}
	edited := s.Wishes[i]
	if err := decode(r, &edited); err != nil {
		return nil, err
	}
	if edited.ID != s.Wishes[i].ID {
		return nil, invalid("wish_id cannot be changed.")
	}
	if edited.AlertAt < 1 {
		return nil, invalid("alert_at must be a whole number of dollars from 1.")
	}
	s.Wishes[i] = edited
	return s.show(edited)
}

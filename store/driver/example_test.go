package driver_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store/driver"
)

// A store's Append checks a commit, applies it to the session's info under a
// lock, and then keeps the info and the receipt's events.
func ExampleApply() {
	var info driver.Info // the session does not exist yet
	c := driver.Commit{Session: "ada", Events: []event.Event{event.Text{Text: "Hello"}}, IfSeq: new(int64(0))}
	fmt.Println(driver.CheckCommit(c))

	receipt, err := driver.Apply(c, &info, time.Now())
	fmt.Println(receipt.Seq, info.Status, err)

	_, err = driver.Apply(c, &info, time.Now())
	fmt.Println(errors.Is(err, driver.ErrConflict))
	// Output:
	// <nil>
	// 1 idle <nil>
	// true
}

package terminal

import (
	"fmt"
	"strings"

	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/doctor"
)

// PrintFindings writes the report of errand doctor. It returns [ErrReported] if there is a fault.
func (c *Console) PrintFindings(findings []doctor.Finding) error {
	styles := map[doctor.Status]style{doctor.OK: green, doctor.Warning: yellow, doctor.Fault: red}
	const indent = "\n         "
	for _, f := range findings {
		if c.JSON {
			if err := c.PrintJSON(f); err != nil {
				return err
			}
			continue
		}
		text := strings.TrimSpace(f.Part+" "+f.Name) + ": " + f.Message + strings.TrimSuffix("\n"+f.Mend, "\n")
		c.print(c.out.paint(styles[f.Status], fmt.Sprintf("%-9s", f.Status)) + strings.ReplaceAll(Clean(text), "\n", indent))
	}
	faults := doctor.Faults(findings)
	if faults == 0 {
		return nil
	}
	if !c.JSON {
		c.Notef("%s to mend.", card.Count(faults, "fault"))
	}
	return ErrReported
}

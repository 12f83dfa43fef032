package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/eval"
	"github.com/errand/errand/eval/report"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/terminal"
)

func (a *app) bench() *cobra.Command {
	c := &cobra.Command{
		Use:   "bench",
		Short: "Measure whether an agent picks the right operations and calls them properly",
		Long: `Run scenarios from files of YAML or JSON Lines, and write reports. See docs/benchmarks.md.

Exit status: 0 done; 1 below --min-pass or --baseline, interrupted, or every trial in error;
2 bad scenarios or flags, which are refused before any model call.`,
		Example: `  errand bench select --api openapi.json --top 10 --out report queries.jsonl
  errand bench call --demo --model openai:gpt-6-luna --repeat 5 --out report scenarios.yaml
  errand bench scenario s_4kq7 >> scenarios.yaml`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("say select, call or scenario") },
	}
	c.AddCommand(a.benchSelect(), a.benchCall(), a.benchScenario())
	return c
}

// A benchmark is one run of bench select or bench call.
type benchmark struct {
	*app
	config                      eval.Config
	out, record, replay         string
	timeout                     string
	minPass, baseline, tolerate string
}

type measureFunc func(context.Context, []eval.Scenario) (*eval.Result, error)

// command gives c the flags that both benchmarks share.
func (b *benchmark) command(c *cobra.Command, settings []string, measure measureFunc) *cobra.Command {
	c.Args = func(_ *cobra.Command, files []string) error {
		if len(files) == 0 {
			return errors.New("give a file of scenarios, in YAML or JSON Lines")
		}
		return nil
	}
	f := c.Flags()
	f.StringVar(&b.out, "out", "", "write README.md, index.html, report.json and junit.xml in `DIR`")
	f.IntVar(&b.config.Repeat, "repeat", 1, "run each scenario `N` times")
	f.IntVar(&b.config.Simultaneous, "simultaneous", 0, "run `N` trials at once (default 10; 1 with --allow-writes or with no model)")
	f.StringVar(&b.timeout, "trial-timeout", "10m", "count a trial as an error after this `TIME`")
	f.StringVar(&b.minPass, "min-pass", "0", "exit with 1 below this pass `RATE`, such as 0.9 or 90%")
	f.StringVar(&b.baseline, "baseline", "", "exit with 1 below the pass rate of the earlier report at `PATH`")
	f.StringVar(&b.tolerate, "tolerance", "0", "let the pass rate fall this far below the baseline's, as a `RATE`")
	f.StringVar(&b.record, "record", "", "save what models and tools answer in `DIR`")
	f.StringVar(&b.replay, "replay", "", "answer from the recording in `DIR`, and send nothing")
	c.MarkFlagsMutuallyExclusive("record", "replay")
	return b.app.command(c, append(slices.Clip(settings), "json"), func(ctx context.Context, files []string) error {
		scenarios, gate, err := b.prepare(c.Name(), files)
		if err != nil {
			return terminal.BadInput(err)
		}
		progress := newProgress(b.console, c.Name() == "call")
		b.config.OnTrial = progress.trial
		result, err := measure(ctx, scenarios)
		progress.erase()
		if errors.Is(err, eval.ErrWrites) {
			err = fmt.Errorf("%w: if it is, give --allow-writes; if the operation only reads, say so in the policy", err)
		}
		if result == nil {
			return terminal.BadInput(err)
		}
		if err := errors.Join(err, b.publish(result)); err != nil {
			return err
		}
		return gate(result)
	})
}

// prepare refuses bad input before anything is spent. The gate judges the result.
func (b *benchmark) prepare(kind string, files []string) (scenarios []eval.Scenario, gate func(*eval.Result) error, err error) {
	for _, file := range files {
		more, err := eval.Load(file)
		if err != nil {
			return nil, nil, err
		}
		scenarios = append(scenarios, more...)
	}
	if b.config.Timeout, err = config.ParseDuration(b.timeout); err != nil {
		return nil, nil, fmt.Errorf("--trial-timeout: %w", err)
	}
	if b.config.Repeat < 1 {
		return nil, nil, errors.New("--repeat must be 1 or more")
	}
	if gate, err = b.gate(kind, scenarios); err == nil {
		err = b.openRecording()
	}
	if err == nil && b.out != "" {
		err = report.Prepare(b.out)
	}
	return scenarios, gate, err
}

func (b *benchmark) gate(kind string, scenarios []eval.Scenario) (func(*eval.Result) error, error) {
	minPass, badMinimum := parseRate("--min-pass", b.minPass)
	tolerance, err := parseRate("--tolerance", b.tolerate)
	if err = cmp.Or(badMinimum, err); err != nil {
		return nil, err
	}
	var baseline eval.Baseline
	if b.baseline != "" {
		if baseline, err = report.ReadBaseline(b.baseline, kind); err != nil {
			return nil, fmt.Errorf("--baseline: %w", err)
		}
		if !slices.ContainsFunc(eval.Names(scenarios), func(name string) bool { _, ok := baseline[name]; return ok }) {
			return nil, fmt.Errorf("--baseline: %s has none of these scenarios", b.baseline)
		}
	}
	return func(r *eval.Result) (err error) {
		const rounding = 1e-9
		if s := r.Summary; s.Errors == s.Trials {
			return fmt.Errorf("every trial ended in an error, the first with: %s", r.Scenarios[0].Trials[0].Error)
		} else if s.PassRate+rounding < minPass {
			err = fmt.Errorf("%d of %d trials passed, which is below --min-pass %s", s.Passed, s.Trials, b.minPass)
		}
		if baseline != nil {
			err = errors.Join(err, baseline.Compare(r, tolerance))
		}
		return err
	}, nil
}

// parseRate reads 0.9, 90% and 90 alike.
func parseRate(flag, text string) (float64, error) {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	rate, err := strconv.ParseFloat(number, 64)
	if isPercent || rate > 1 {
		rate /= 100
	}
	if valid := err == nil && rate >= 0 && rate <= 1; !valid {
		return 0, fmt.Errorf("%s takes a rate from 0 to 1, or from 0%% to 100%%, not %q", flag, text)
	}
	return rate, nil
}

func (b *benchmark) publish(r *eval.Result) (err error) {
	if b.setup.JSON {
		err = b.console.PrintJSON(r.Summary)
	} else {
		for _, f := range report.Figures(r) {
			b.console.Printf("%-17s %9s   %s", f.Label, f.Value, f.Note)
		}
		if e := r.Estimate; e != nil {
			b.console.Printf("%-17s %9.1f   of 10, over %d trials, %s\n%s", "Estimate", e.MeanScore, e.Scored, e.Label, e.WhyFailed+e.Error)
		}
	}
	_ = b.console.Flush() // the command's end reports the error
	// An interruption with nothing to show leaves an earlier report alone.
	if err != nil || b.out == "" || r.Summary.Trials == 0 {
		return err
	}
	err = report.Write(b.out, r)
	if err == nil && !b.setup.JSON {
		b.console.Notef("The report is in %s: open index.html.", b.out)
	}
	return err
}

func (a *app) benchSelect() *cobra.Command {
	b := &benchmark{app: a}
	c := &cobra.Command{Use: "select FILE...", Short: "Measure which tools are found for each request; nothing is called"}
	c.Flags().IntVar(&b.config.Top, "top", 10, "judge the best `N` of the index's ranking")
	chooser := c.Flags().String("select-model", "", "let the model `PROVIDER:NAME` pick the tools, in place of the index")
	return b.command(c, toolFlags, func(ctx context.Context, scenarios []eval.Scenario) (*eval.Result, error) {
		if b.config.Top < 1 {
			return nil, errors.New("--top must be 1 or more")
		}
		a.setup.Selection.Model.Name = cmp.Or(*chooser, a.setup.Selection.Model.Name)
		agent, err := b.selector(ctx)
		if err != nil {
			return nil, err
		}
		return eval.Select(ctx, agent, scenarios, b.config)
	})
}

func (a *app) benchCall() *cobra.Command {
	b := &benchmark{app: a}
	c := &cobra.Command{Use: "call FILE...", Short: "Hold each scenario's conversation, and judge the calls and the answer"}
	f := c.Flags()
	f.BoolVar(&b.config.AllowWrites, "allow-writes", false, "the API is for testing, so calls that change data may be sent")
	consent := f.Int("consent", 3, "say yes up to `N` times a turn to a model that asks before acting")
	person := f.String("person-model", "", "the model `PROVIDER:NAME` that pursues a scenario's goal (default: the agent's)")
	estimator := f.String("estimator", "", "let the model `PROVIDER:NAME` score each conversation, and sum up the failures")
	f.StringVar(&b.config.Rubric, "rubric", "", "the `TEXT` against which the estimator scores")
	listed := slices.DeleteFunc(slices.Clone(agentFlags), func(name string) bool { return name == "yes" })
	return b.command(c, listed, func(ctx context.Context, scenarios []eval.Scenario) (*eval.Result, error) {
		switch name := a.setup.Model.Name; {
		case (name == "" || name == config.Offline) && a.setup.Flow == nil:
			return nil, errors.New("bench call needs a language model: give --model PROVIDER:NAME (with --replay, the one that was recorded)")
		case b.config.Rubric != "" && *estimator == "":
			return nil, errors.New("--rubric needs --estimator PROVIDER:NAME")
		}
		a.setup.Yes, b.config.Consent = false, cmp.Or(*consent, -1) // approvals are the scenario's to give
		handler, err := b.caller(ctx)
		if err == nil {
			b.config.Person, err = b.helperModel(ctx, config.Model{Name: *person})
		}
		if err == nil {
			b.config.Estimator, err = b.helperModel(ctx, config.Model{Name: *estimator})
		}
		if err != nil {
			return nil, err
		}
		return eval.Call(ctx, handler, scenarios, b.config)
	})
}

func (a *app) benchScenario() *cobra.Command {
	c := a.onSession(&cobra.Command{Use: "scenario ID", Short: "Print a stored session as a scenario that expects the same calls"})
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		scenario, err := eval.FromSession(ctx, rt, args[0])
		if err != nil {
			return err
		}
		if a.setup.JSON {
			return a.console.PrintJSON(scenario)
		}
		text, err := eval.YAML(scenario)
		if err == nil {
			a.console.Printf("%s", strings.TrimSuffix(string(text), "\n"))
		}
		return err
	})
}

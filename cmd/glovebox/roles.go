package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"glovebox/internal/datasource"
)

type rolesCommand struct {
	Show rolesShowCommand `cmd:"" help:"List the tables, rows and columns that a role sees, and why."`
}

type rolesShowCommand struct {
	Role       string   `arg:"" help:"The role, from the configuration file."`
	Var        []string `help:"A variable for the role's row rules; may be repeated." placeholder:"K=V" sep:"none"`
	Datasource string   `help:"Only this datasource (default: all that the role can use)." placeholder:"NAME"`
	JSON       bool     `name:"json" help:"Print JSON: each datasource with its tables."`
}

func (*rolesShowCommand) Help() string {
	return `It counts rows in the datasources themselves, with the SQL that makes the role's copies.

Examples:

	glovebox roles show rep --var rep=3 --config shop.toml`
}

func (c *rolesShowCommand) Run(ctx context.Context, g *globals) (err error) {
	variables, err := datasource.ParseVariables(c.Var)
	if err != nil {
		return err
	}
	cfg, err := g.config()
	if err != nil {
		return err
	}
	if _, ok := cfg.Roles[c.Role]; !ok {
		if len(cfg.Roles) == 0 {
			return errors.New("the configuration has no roles: give the file that has them with --config")
		}
		return fmt.Errorf("there is no role %q; the roles are %s", c.Role, strings.Join(slices.Sorted(maps.Keys(cfg.Roles)), ", "))
	}
	options, err := cfg.Options()
	if err != nil {
		return err
	}
	if options.Datasources, err = cfg.DatasourceOptions(); err != nil {
		return err
	}
	services, err := openScratch(cfg, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, services.Close()) }()

	names := []string{c.Datasource}
	if c.Datasource == "" {
		names = nil
		for _, info := range services.Datasources.List(datasource.Grant{Role: c.Role}) {
			names = append(names, info.Name)
		}
	}
	if len(names) == 0 {
		notef("the role %s allows nothing in any datasource", c.Role)
	}
	reviews := map[string][]datasource.Review{}
	for _, name := range names {
		view, err := services.Datasources.Open(localUser.Owner, datasource.Grant{}, datasource.Request{Datasource: name, Role: c.Role, Variables: variables})
		if err != nil {
			return err
		}
		if reviews[name], err = view.Review(ctx); err != nil {
			return fmt.Errorf("datasources.%s: %w", name, err)
		}
	}
	if c.JSON {
		return printJSON(reviews)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, name := range names {
		printReviews(out, name, reviews[name])
	}
	return out.Flush()
}

func printReviews(out *tabwriter.Writer, source string, reviews []datasource.Review) {
	count := func(n *int64) string {
		if n == nil {
			return "?"
		}
		return fmt.Sprint(*n)
	}
	sections := map[string][]string{}
	for _, r := range reviews {
		section, rows, columns := "left whole", count(r.Rows)+" rows", fmt.Sprintf("all %d columns", len(r.Columns))
		if r.Filtered {
			section, rows = "filtered", count(r.Rows)+" of "+count(r.AllRows)+" rows"
		}
		if len(r.HiddenColumns) > 0 {
			columns = fmt.Sprintf("%d of %d columns", len(r.Columns), len(r.Columns)+len(r.HiddenColumns))
		}
		why := strings.Join(r.Reasons, "; ")
		line := fmt.Sprintf("  %s\t%s\t%s\t%s\n\t\t\tshows %s\n", r.Table, rows, columns, why, strings.Join(r.Columns, ", "))
		if len(r.Columns) == 0 {
			section, line = "hidden", fmt.Sprintf("  %s\t%s\n", r.Table, why)
		} else if len(r.HiddenColumns) > 0 {
			line += "\t\t\thides " + strings.Join(r.HiddenColumns, ", ") + "\n"
		}
		sections[section] = append(sections[section], line)
	}
	for _, section := range []string{"filtered", "left whole", "hidden"} {
		if len(sections[section]) > 0 {
			fmt.Fprintf(out, "%s, %s:\n%s\n", source, section, strings.Join(sections[section], ""))
		}
	}
}

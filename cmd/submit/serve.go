package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"outcore/internal/api"
	"outcore/internal/base/fault"
	"outcore/internal/cli"
	"outcore/internal/cluster/member"
	"outcore/internal/cluster/wire"
)

func (a *app) serviceCommands() []*cobra.Command {
	var config member.Config
	serve := &cobra.Command{
		Use: "serve", Short: "Serve the HTTP API and the dashboard over the local store", Args: cobra.NoArgs,
		Long: "Serve the HTTP API and the dashboard over the local store, which other commands can use meanwhile.\n" +
			"Requests bear OUTCORE_TOKEN, or else a token that is made up and kept in the store's api/token.",
		Example: "  submit serve --memory 2GiB --share /data\n  submit dashboard",
		RunE: func(c *cobra.Command, _ []string) error {
			if a.json = a.json || config.Private; c.Flags().Changed("server") && a.Server != "" {
				return fault.Refusef("serve works on the local store, and takes no --server; each worker of a cluster serves the API already")
			} else if err := a.Resolve(c.Flags()); err != nil {
				return err
			}
			config.Store, config.Scratch, config.Access, config.Version = a.Store, a.Scratch, a.Access, c.Root().Version
			config.Memory, config.Threads, config.Device = a.Memory, a.Threads, a.Choice()
			if config.Private {
				return a.serveParent(c.Context(), config)
			}
			return a.serve(c.Context(), config)
		},
	}
	flags := serve.Flags()
	flags.StringVar(&config.HTTP, "listen", "127.0.0.1:7420", "serve at `HOST:PORT`; beyond loopback, that needs OUTCORE_TOKEN")
	flags.StringArrayVar(&config.Shares, "share", nil, "open paths under this `folder` or URL, as well as under the current folder")
	flags.BoolVar(&config.Private, "child", false, "serve only the process that starts this one, open any path for it, and end with it")
	a.RegisterTLS(flags)
	dashboard := a.command(&cobra.Command{Use: "dashboard", Short: "Print a link that logs in to the dashboard", Args: cobra.NoArgs}, a.dashboard)
	return []*cobra.Command{serve, dashboard}
}

func (a *app) serve(ctx context.Context, config member.Config) error {
	config.Log = cli.Logger(a.json, a.quiet)
	if folder, err := os.Getwd(); err != nil {
		return fault.Refuse(err)
	} else if folder == "/" { // where an init system starts its services
		config.Log.Warn("the root folder is shared only with --share /")
	} else {
		config.Shares = append([]string{folder}, config.Shares...)
	}
	config.Ready = func(e member.Endpoint) {
		document := map[string]any{"url": e.URL, "shares": e.Shares}
		rows := table{{"serving", e.URL}, {"sharing", strings.Join(e.Shares, ", ")}}
		if e.TokenFile != "" {
			document["token_file"], rows = e.TokenFile, append(rows, []any{"token", "in " + e.TokenFile})
		}
		rows = append(rows, []any{"log in", "submit dashboard --store " + shellQuote(a.Store)})
		_ = a.print(document, rows.String) // it can serve without
	}
	return member.Serve(ctx, config)
}

// serveParent serves the process that started this one, which alone learns the token, from standard output.
func (a *app) serveParent(ctx context.Context, config member.Config) error {
	signal.Ignore(os.Interrupt, syscall.SIGHUP, syscall.SIGPIPE) // those are the parent's to act on
	a.oneLine = true
	config.HTTP, config.Access, config.Log = "127.0.0.1:0", wire.Access{Token: api.NewToken()}, cli.Logger(false, true)
	config.Ready = func(e member.Endpoint) { _ = a.print(map[string]string{"url": e.URL, "token": e.Token}, nil) }
	return member.Serve(whileParentLives(ctx), config)
}

// whileParentLives returns a context that ends when standard input closes or the parent is gone, whose forks may keep
// the input open. If cleaning up then takes too long, the process exits, and the next command finishes that.
func whileParentLives(ctx context.Context) context.Context {
	const poll, cleanUpTime = 100 * time.Millisecond, 10 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	parent := os.Getppid()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	go func() {
		for os.Getppid() == parent && ctx.Err() == nil {
			time.Sleep(poll)
		}
		cancel()
		time.Sleep(cleanUpTime)
		os.Exit(1)
	}()
	return ctx
}

func (a *app) dashboard(ctx context.Context, _ []string) error {
	links, err := a.dashboardLinks(ctx)
	if len(links) == 0 {
		return fault.Refuse(err)
	}
	return a.print(map[string]string{"url": links[0]}, func() string { return links[0] + "\n" })
}

// dashboardLinks returns some links, or else why there is none.
func (a *app) dashboardLinks(ctx context.Context) (links []string, err error) {
	if a.Server == "" {
		links, err = api.FindLinks(a.Store)
		return links, cmp.Or(err, fmt.Errorf("nothing serves the store %s; start submit serve, or give a cluster's --server", a.Store))
	}
	workers, err := a.session.Workers(ctx)
	for _, w := range slices.DeleteFunc(workers, func(w wire.Worker) bool { return w.Draining }) {
		if a.Access.Token != "" {
			links = append(links, api.Link(w.URL, a.Access.Token))
		} else if found, _ := api.FindLinks(w.Store); found != nil { // another user's cannot be read
			links = append(links, found...)
		}
	}
	return links, cmp.Or(err, errors.New("no worker's token is yours to read; set the cluster's OUTCORE_TOKEN, or run this as the user of a worker"))
}

// Command worker is one member of an outcore cluster.
package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"outcore/internal/base/fault"
	"outcore/internal/cli"
	"outcore/internal/cluster/member"
)

func main() {
	var (
		common      cli.Flags
		config      member.Config
		json, quiet bool
	)
	command := &cobra.Command{
		Use:   "worker",
		Short: "Serve as one member of an outcore cluster",
		Example: `  worker --listen 127.0.0.1:4222 --store /data/first      # the first, which hosts NATS
  worker --server nats://127.0.0.1:4222 --store /data/second`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if err := common.Resolve(c.Flags()); err != nil {
				return err
			}
			if config.Listen != "" && !c.Flags().Changed("server") {
				common.Server = "" // the variable is meant for the clients on this machine
			}
			if (config.Listen == "") == (common.Server == "") {
				return fault.Refusef("give either --listen HOST:PORT to start a cluster, or --server URL to join one")
			}
			config.Store, config.Scratch, config.Server, config.Access = common.Store, common.Scratch, common.Server, common.Access
			config.Memory, config.Threads, config.Device, config.Log = common.Memory, common.Threads, common.Choice(), cli.Logger(json, quiet)
			config.Version = c.Version
			return member.Run(c.Context(), config)
		},
	}
	common.Register(command)
	flags := command.PersistentFlags()
	flags.StringVar(&config.Listen, "listen", "", "host NATS at `HOST:PORT`")
	flags.StringVar(&config.HTTP, "http", "", "serve the API, the dashboard, blocks, /healthz and /metrics at `HOST:PORT` (default a free port beside NATS)")
	flags.StringVar(&config.Advertise, "advertise", "", "the `HOST[:PORT]` at which others reach --http")
	flags.StringVar(&config.Durable, "durable", "", "keep a copy of every stored tensor in a shared `folder` or under s3://bucket/prefix")
	flags.StringArrayVar(&config.Shares, "share", nil, "open jobs' paths under this `folder`, which every worker and client has at the same path, or under this URL")
	flags.IntVar(&config.Replicas, "replicas", 0, "copies of the streams, if this worker creates them (default 3 on a NATS cluster, else 1)")
	common.RegisterTLS(flags)
	flags.DurationVar(&config.Drain, "drain", 30*time.Second, "how long to go on serving running jobs after SIGTERM")
	flags.DurationVar(&config.RepairAfter, "repair-after", time.Minute, "how long a worker is down before its blocks are made again from --durable; 0 is never")
	flags.BoolVar(&json, "json", false, "log in JSON")
	flags.BoolVarP(&quiet, "quiet", "q", false, "log only warnings")
	os.Exit(cli.Main(command, func(error) {}))
}

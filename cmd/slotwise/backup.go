package main

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/daemon"
	"github.com/slotwise/slotwise/internal/daemon/config"
)

// oneBackupFile checks the arguments of backup and restore.
func oneBackupFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" || args[0] == "-" {
		return errors.New("give the name of one backup file")
	}
	return nil
}

// storeFlags are the settings of serve that name a store.
var storeFlags = []string{"data", "etcd", "etcd-prefix", "etcd-ca", "etcd-cert", "etcd-key", "etcd-user", "etcd-password-file"}

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the state of a running service, or of its store",
		Example: `  slotwise backup --server https://host1:8080 --token-file admin.token today.backup
  slotwise backup --data /var/lib/slotwise today.backup
  slotwise backup --etcd https://etcd1:2379 today.backup`,
		Args: oneBackupFile,
	}
	var connection cli.Connection
	flags := cmd.Flags()
	flags.StringVar(&connection.Server, "server", "", "the running service's `URL` (default $SLOTWISE_SERVER, or "+cli.DefaultServer+")")
	flags.StringVar(&connection.TokenFile, "token-file", "", "read an admin's token from `FILE` (default: the token in $SLOTWISE_TOKEN)")
	flags.StringVar(&connection.CAFile, "ca-file", "", "trust the certificates in `FILE` (default $SLOTWISE_CA_FILE, or the system's)")
	settings := config.AddFlags(flags, storeFlags...)
	flags.Lookup("config").Usage = "read the store that this YAML file names; flags override it"
	flags.Lookup("data").Usage = "read the store in this folder, which no service may be using"
	flags.Lookup("etcd").Usage = "read the store in etcd, whether or not a service is using it; separate URLs with commas"
	sources := []string{"config", "data", "etcd"}
	for _, source := range sources {
		cmd.MarkFlagsMutuallyExclusive("server", source)
	}
	write := func(w io.Writer) error {
		if slices.ContainsFunc(sources, flags.Changed) {
			c, err := settings.Load()
			if err != nil {
				return cli.Invalid(err)
			}
			return daemon.BackUp(cmd.Context(), w, c)
		}
		if i := slices.IndexFunc(storeFlags, flags.Changed); i >= 0 {
			return cli.Invalidf("--%s needs --etcd", storeFlags[i])
		}
		options, err := connection.Options()
		if err != nil {
			return cli.Invalid(err)
		}
		return daemon.Download(cmd.Context(), w, options)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error { return withExitStatus(daemon.SaveBackup(args[0], write)) }
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty store from a backup",
		Example: `  slotwise restore --data /var/lib/slotwise today.backup
  slotwise restore --etcd https://etcd1:2379 --etcd-prefix /slotwise-2/ today.backup`,
		Args: oneBackupFile,
	}
	flags := config.AddFlags(cmd.Flags(), storeFlags...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.Load()
		if err != nil {
			return cli.Invalid(err)
		}
		return withExitStatus(daemon.Restore(cmd.Context(), c, args[0]))
	}
	return cmd
}

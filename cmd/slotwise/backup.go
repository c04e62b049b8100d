package main

import (
	"errors"
	"io"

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

func backupCommand() *cobra.Command {
	var connection cli.Connection
	var dir string
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the state of a running service, or of a stopped one's store",
		Example: `  slotwise backup --server https://host1:8080 --token-file admin.token today.backup
  slotwise backup --data /var/lib/slotwise today.backup`,
		Args: oneBackupFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := daemon.SaveBackup(args[0], func(w io.Writer) error {
				if cmd.Flags().Changed("data") {
					return daemon.BackUpFolder(w, dir)
				}
				options, err := connection.Options()
				if err != nil {
					return cli.Invalid(err)
				}
				return daemon.Download(cmd.Context(), w, options)
			})
			return blameFiles(err, args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&connection.Server, "server", "", "the running service's `URL` (default $SLOTWISE_SERVER, or "+cli.DefaultServer+")")
	flags.StringVar(&connection.TokenFile, "token-file", "", "read an admin's token from `FILE` (default: the token in $SLOTWISE_TOKEN)")
	flags.StringVar(&connection.CAFile, "ca-file", "", "trust the certificates in `FILE` (default $SLOTWISE_CA_FILE, or the system's)")
	flags.StringVar(&dir, "data", "", "read the store in `DIR`, which no service may be using")
	cmd.MarkFlagsMutuallyExclusive("server", "data")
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
	flags := config.AddFlags(cmd.Flags(), "data", "etcd", "etcd-prefix", "etcd-ca", "etcd-cert", "etcd-key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.Load()
		if err != nil {
			return cli.Invalid(err)
		}
		return blameFiles(daemon.Restore(cmd.Context(), c, args[0]), args[0], c.Etcd.CAFile, c.Etcd.CertFile, c.Etcd.KeyFile)
	}
	return cmd
}

package daemon

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// longestSilence is how long a service may send nothing of a backup. It reads its whole store first.
const longestSilence = 5 * time.Minute

// Download writes the backup of a running service, from the first of its servers that begins to send one.
func Download(ctx context.Context, w io.Writer, options client.Options) (err error) {
	if _, err := client.New(options); err != nil { // for its checks
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(longestSilence, func() { cancel(fmt.Errorf("nothing came for %s", longestSilence)) })
	defer silence.Stop()
	for server := range strings.SplitSeq(options.Server, ",") {
		var body io.ReadCloser
		body, err = requestBackup(ctx, strings.TrimSpace(server), options)
		if err != nil {
			continue
		}
		defer body.Close()
		for err == nil {
			silence.Reset(longestSilence)
			_, err = io.CopyN(w, body, 64<<10)
		}
		if err == io.EOF {
			return nil
		}
		return fmt.Errorf("the backup broke off: %w", err)
	}
	return err
}

func requestBackup(ctx context.Context, server string, options client.Options) (io.ReadCloser, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(server, "/")+"/v1/backup", nil)
	if err != nil {
		return nil, err
	}
	if options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+options.Token)
	}
	transport := http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: options.Roots}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the service at %q: %w; back up a stopped one with --data or --etcd", server, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := api.Problem{Detail: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&problem) // or else the status must do
	return nil, fmt.Errorf("the service at %q gave no backup: %q", server, problem.Detail)
}

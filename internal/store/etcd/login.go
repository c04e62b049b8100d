package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/slotwise/slotwise/internal/text"
)

// login holds the token that etcd gave for a user and password, which all members accept. The client's
// own login does not serve: it cannot start while its member is down, and has etcd hash the password
// for every stream, of which we open two each beat.
type login struct {
	user, passwordFile string
	token              atomic.Pointer[string] // nil before the first login; "" if etcd wants none
}

// readPassword is called for each login, so that a new password needs no restart.
func readPassword(path string) (string, error) {
	const longest = 4096
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the password: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, longest+1))
	tooLong := len(content) > longest
	if err == nil {
		content, err = text.Verbatim(content)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read the password in %q: %w", path, err)
	case len(content) == 0 || tooLong:
		return "", fmt.Errorf("%q must hold the password alone, in 1 to %d bytes", path, longest)
	}
	return string(content), nil
}

// GetRequestMetadata implements credentials.PerRPCCredentials.
func (l *login) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	request, _ := credentials.RequestInfoFromContext(ctx)
	token := l.token.Load()
	if token == nil || *token == "" || request.Method == etcdserverpb.Auth_Authenticate_FullMethodName {
		return nil, nil
	}
	return map[string]string{rpctypes.TokenFieldNameGRPC: *token}, nil
}

// RequireTransportSecurity implements credentials.PerRPCCredentials.
func (*login) RequireTransportSecurity() bool { return false }

// intercept logs in before the first request, and again whenever etcd no longer takes the token.
func (l *login) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if l.token.Load() != nil {
		err := invoke(ctx, method, request, reply, conn, options...)
		if !wantsLogin(err) {
			return err
		}
	}
	password, err := readPassword(l.passwordFile)
	if err != nil {
		return err
	}
	var answer etcdserverpb.AuthenticateResponse
	err = invoke(ctx, etcdserverpb.Auth_Authenticate_FullMethodName, &etcdserverpb.AuthenticateRequest{Name: l.user, Password: password}, &answer, conn, options...)
	if err != nil && !errors.Is(rpctypes.Error(err), rpctypes.ErrAuthNotEnabled) {
		return err
	}
	l.token.Store(&answer.Token)
	return invoke(ctx, method, request, reply, conn, options...)
}

func wantsLogin(err error) bool {
	err = rpctypes.Error(err)
	return errors.Is(err, rpctypes.ErrUserEmpty) || errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision)
}

package server

import (
	_ "embed" // for the API's description
	"errors"
	"net/http"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

//go:embed openapi.yaml
var openAPI []byte

func (s *Server) page(c *call) error {
	if s.options.Page == nil {
		return noRoute(c)
	}
	w := &pageWriter{ResponseWriter: c}
	s.options.Page.ServeHTTP(w, c.r)
	if w.missing {
		return noRoute(c)
	}
	return nil
}

// pageWriter holds back the page's own 404, so that every error is a problem document.
type pageWriter struct {
	http.ResponseWriter
	missing bool
}

func (w *pageWriter) WriteHeader(status int) {
	w.missing = status == http.StatusNotFound
	if !w.missing {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *pageWriter) Write(data []byte) (int, error) {
	if w.missing {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func (s *Server) describe(c *call) error {
	c.Header().Set("Content-Type", "application/yaml")
	_, _ = c.Write(openAPI) // there is no one to tell that the caller has gone
	return nil
}

func (s *Server) health(c *call) error { return c.reply(http.StatusOK, api.Health{Status: "ok"}) }

func (s *Server) ready(c *call) error {
	switch svc, leader := s.options.Backend(); {
	case s.draining.Err() != nil:
		return failf(api.CodeUnavailable, "the server is shutting down")
	case svc == nil && s.inFlux():
		return s.fluxUnavailable()
	case svc == nil && leader == "":
		return failf(api.CodeNoLeader, "no leader is known")
	case svc == nil:
		return c.reply(http.StatusOK, api.Health{Status: "ok", Role: "standby", Leader: leader})
	default:
		if err := svc.Ready(); err != nil {
			return failf(api.CodeUnavailable, "%v", err)
		}
		return c.reply(http.StatusOK, api.Health{Status: "ok", Role: "leader"})
	}
}

func (s *Server) backup(c *call) error {
	c.Header().Set("Content-Type", api.BackupType)
	err := c.svc.Backup(c)
	if errors.Is(err, http.ErrBodyNotAllowed) {
		return nil
	} else if err != nil && c.status != 0 {
		s.options.Logger.Warn("a backup failed half way", "error", err)
		panic(http.ErrAbortHandler) // the only way left to tell the caller
	} else if errors.Is(err, service.ErrNoStore) {
		return failf(api.CodeNotFound, "%v", err)
	}
	return err
}

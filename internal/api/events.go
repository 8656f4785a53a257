package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	eventsType = "text/event-stream"
	// keepAliveInterval is how often a quiet stream sends a comment, so that proxies keep it and a lost client shows.
	keepAliveInterval = 15 * time.Second
)

// events writes server-sent events.
type events struct{ w http.ResponseWriter }

func newEvents(w http.ResponseWriter) events {
	w.Header().Set("Content-Type", eventsType)
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	return events{w}
}

// send sends a value as JSON, which has no line breaks.
func (e events) send(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return e.printf("event: %s\ndata: %s\n\n", name, data)
}

func (e events) keepAlive() error { return e.printf(":\n\n") }

func (e events) printf(format string, args ...any) error {
	if _, err := fmt.Fprintf(e.w, format, args...); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}

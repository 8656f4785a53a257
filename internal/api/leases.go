package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/wire"
)

func (s *Server) addLeaseRoutes() {
	route(s, huma.Operation{
		OperationID: "hold-lease", Method: http.MethodPost, Path: "/leases", Summary: "Make tensors temporary", Responses: answers(eventsType),
		Description: "Sends the event `lease`, with `lease` and `prefix`, and stays open. When the connection closes, the tensors " +
			"whose names start with the prefix are deleted, and the jobs that write them are cancelled.",
	}, s.holdLease(nil))
}

// holdLease returns a handler that keeps a lease for as long as its client stays. If begin is not nil, it is called
// before the client hears of the lease, and what it returns is called before the lease ends.
func (s *Server) holdLease(begin func(*client.Lease) (end func())) func(context.Context, *struct{}) (*huma.StreamResponse, error) {
	return func(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
		lease, err := s.session.NewLease(ctx)
		if err != nil {
			return nil, err
		}
		return stream(func(w http.ResponseWriter) error {
			defer lease.End()
			if begin != nil {
				defer begin(lease)()
			}
			events := newEvents(w)
			err := events.send("lease", map[string]string{"lease": lease.ID, "prefix": lease.Prefix})
			for err == nil && wire.Sleep(ctx, keepAliveInterval) {
				err = events.keepAlive()
			}
			return err
		}), nil
	}
}

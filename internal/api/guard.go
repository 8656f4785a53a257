package api

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// safetyHeaders go with every answer. They keep a browser from guessing at a type, and other origins from embedding it.
var safetyHeaders = map[string]string{
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
}

// bears reports whether a request has one of some tokens.
func bears(r *http.Request, tokens []string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && given != "" && slices.ContainsFunc(tokens, func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
	})
}

var crossOrigin = http.NewCrossOriginProtection()

// fromAnotherOrigin reports whether a browser sent a request for another origin's page. Even one that only reads counts.
func fromAnotherOrigin(r *http.Request) bool {
	return crossOrigin.Check(withMethod(r, http.MethodPost)) != nil
}

// NotForPages keeps the scripts of web pages from routes that are meant for programs. Routes that are open, as they are
// on loopback without a token, could also be read by a page whose host name has been pointed at this machine.
func NotForPages(next http.Handler, open bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := (&url.URL{Host: r.Host}).Hostname()
		rebound := open && strings.HasPrefix(r.UserAgent(), "Mozilla/") && name != "localhost" && net.ParseIP(name) == nil
		if rebound || r.Header.Get("Origin") != "" {
			http.Error(w, "this route is not for web pages", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// The function that the server calls: it answers a deployer's probe, and adds the revision header to every answer.
package main

import (
	fissionSHA256 "crypto/sha256"
	fissionSubtle "crypto/subtle"
	fissionHex "encoding/hex"
	fissionIO "io"
	fissionLog "log"
	fissionHTTP "net/http"
	fissionOS "os"
	fissionPath "path/filepath"
	fissionRegexp "regexp"
	fissionDebug "runtime/debug"
	fissionSort "sort"
	fissionStrings "strings"
)

var fissionAdapterRevision, fissionAdapterSecretNames = func() (string, []string) {
	revision, names := fissionAdapterBakedRevision, []string{}
	folders, _ := fissionPath.Glob(fissionPath.Join(fissionAdapterSecrets(), "*", "*"))
	for _, folder := range folders {
		names = append(names, fissionPath.Base(folder))
		content, _ := fissionOS.ReadFile(fissionPath.Join(folder, fissionAdapterRevisionKey))
		if value := fissionStrings.TrimSpace(string(content)); fissionRegexp.MustCompile(`^[!-~]+$`).MatchString(value) {
			revision = value
		}
	}
	fissionSort.Strings(names)
	return revision, names
}()

func FissionAdapter(inner fissionHTTP.ResponseWriter, r *fissionHTTP.Request) {
	w := &fissionAdapterWriter{ResponseWriter: inner}
	handler := fissionAdapterLoad()
	if token := r.Header.Get("X-Fission-App-Probe"); token != "" {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Connection", "close") // so that the router lets go of a pod that is being replaced
		fissionAdapterSend(w, fissionHTTP.StatusIMUsed, fissionAdapterReport(token))
		return
	}
	if handler == nil {
		fissionAdapterSend(w, fissionHTTP.StatusInternalServerError, "The function could not be loaded. See its log.")
		return
	}
	defer fissionAdapterAnswerPanic(w)
	handler.ServeHTTP(w, r)
	w.start() // for a handler that wrote nothing
}

func fissionAdapterReport(token string) string {
	digest := fissionSHA256.Sum256([]byte(token))
	if fissionSubtle.ConstantTimeCompare([]byte(fissionHex.EncodeToString(digest[:])), []byte(fissionAdapterTokenSHA256)) != 1 {
		return ""
	}
	words := append([]string{"loaded"}, fissionAdapterSecretNames...)
	if fissionAdapterCause != "" {
		words[0] = "failed"
	}
	return fissionStrings.Join(words, " ") + "\n" + fissionAdapterCause
}

func fissionAdapterSend(w fissionHTTP.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fissionIO.WriteString(w, text)
}

// The server would drop the connection, which is right only for an answer that has begun.
func fissionAdapterAnswerPanic(w *fissionAdapterWriter) {
	if w.started {
		return
	}
	value := recover()
	if value == fissionHTTP.ErrAbortHandler {
		panic(value)
	}
	if value != nil {
		fissionLog.Printf("panic: %v\n%s", value, fissionDebug.Stack())
		for name := range w.Header() {
			delete(w.Header(), name)
		}
		fissionAdapterSend(w, fissionHTTP.StatusInternalServerError, "Internal server error")
	}
}

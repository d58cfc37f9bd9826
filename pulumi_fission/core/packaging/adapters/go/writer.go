// The server's ResponseWriter, with the revision set last, so that it replaces one that the handler set.
package main

import (
	fissionBufio "bufio"
	fissionIO "io"
	fissionNet "net"
	fissionHTTP "net/http"
	fissionStrings "strings"
)

type fissionAdapterWriter struct {
	fissionHTTP.ResponseWriter
	started bool
}

func (w *fissionAdapterWriter) start() {
	if w.started {
		return
	}
	w.started = true
	headers := w.Header()
	for name := range headers {
		if fissionStrings.EqualFold(name, "X-App-Revision") {
			delete(headers, name)
		}
	}
	headers["X-App-Revision"] = []string{fissionAdapterRevision}
}

func (w *fissionAdapterWriter) WriteHeader(status int) {
	if status >= 200 || status == fissionHTTP.StatusSwitchingProtocols { // The others come before the answer.
		w.start()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *fissionAdapterWriter) Write(data []byte) (int, error) {
	w.start()
	return w.ResponseWriter.Write(data)
}

// Handlers and frameworks ask the server's own writer for the rest, by type assertion.

func (w *fissionAdapterWriter) WriteString(text string) (int, error) {
	w.start()
	return fissionIO.WriteString(w.ResponseWriter, text)
}

func (w *fissionAdapterWriter) ReadFrom(source fissionIO.Reader) (int64, error) {
	w.start()
	return fissionIO.Copy(w.ResponseWriter, source)
}

func (w *fissionAdapterWriter) Flush() { w.FlushError() }

func (w *fissionAdapterWriter) FlushError() error {
	w.start()
	return fissionHTTP.NewResponseController(w.ResponseWriter).Flush()
}

func (w *fissionAdapterWriter) Hijack() (fissionNet.Conn, *fissionBufio.ReadWriter, error) {
	w.start()
	return fissionHTTP.NewResponseController(w.ResponseWriter).Hijack()
}

func (w *fissionAdapterWriter) CloseNotify() <-chan bool {
	return w.ResponseWriter.(fissionHTTP.CloseNotifier).CloseNotify()
}

func (w *fissionAdapterWriter) Unwrap() fissionHTTP.ResponseWriter { return w.ResponseWriter }

// Finds the handler, or keeps the reason why there is none. A panic while the plugin opens would fail the
// specialize call, which Fission then repeats in pod after pod.
package main

import (
	fissionContext "context"
	fissionFmt "fmt"
	fissionHTTP "net/http"
	fissionOS "os"
	fissionPath "path/filepath"
	fissionReflect "reflect"
	fissionRuntime "runtime"
	fissionStrings "strings"
	fissionSync "sync"
)

const fissionAdapterMaxCauseBytes = 16 * 1024

var (
	fissionAdapterCause   string
	fissionAdapterHandler fissionHTTP.Handler
	fissionAdapterOnce    fissionSync.Once
)

func fissionAdapterFail(cause string) {
	if extra := len(cause) - fissionAdapterMaxCauseBytes; extra > 0 {
		cause = cause[extra:]
	}
	fissionAdapterCause = fissionStrings.ToValidUTF8(cause, "")
	fissionFmt.Fprint(fissionOS.Stderr, "The function could not be loaded:\n", fissionAdapterCause)
}

// The build's copy of each `func init()` defers this.
func fissionAdapterRecover() {
	value := recover()
	if value == nil {
		return
	}
	_, here, _, _ := fissionRuntime.Caller(0)
	cause := fissionFmt.Sprintf("panic: %v\n\n", value)
	callers := make([]uintptr, 100)
	frames := fissionRuntime.CallersFrames(callers[:fissionRuntime.Callers(2, callers)])
	for {
		frame, more := frames.Next()
		if !more || fissionStrings.HasPrefix(frame.Function, "runtime.doInit") {
			break
		}
		if !fissionStrings.HasPrefix(frame.Function, "runtime.") {
			file := fissionStrings.TrimPrefix(frame.File, fissionPath.Dir(here)+"/")
			cause += fissionFmt.Sprintf("%s()\n\t%s:%d\n", frame.Function, file, frame.Line)
		}
	}
	fissionAdapterFail(cause)
}

// Gives nil if the code did not load. It runs on the first request, since `init` may assign the variable.
func fissionAdapterLoad() fissionHTTP.Handler {
	fissionAdapterOnce.Do(func() {
		if fissionAdapterCause == "" {
			fissionAdapterHandler = fissionAdapterAsHandler(fissionAdapterSymbol())
		}
	})
	return fissionAdapterHandler
}

func fissionAdapterAsHandler(symbol interface{}) fissionHTTP.Handler {
	value := fissionReflect.ValueOf(symbol)
	if symbol == nil || (value.Kind() == fissionReflect.Func || value.Kind() == fissionReflect.Ptr) && value.IsNil() {
		fissionAdapterFail(fissionAdapterPlace + " is nil\n")
		return nil
	}
	switch found := symbol.(type) {
	case fissionHTTP.Handler:
		return found
	case func(fissionHTTP.ResponseWriter, *fissionHTTP.Request):
		return fissionHTTP.HandlerFunc(found)
	case func(fissionContext.Context, fissionHTTP.ResponseWriter, *fissionHTTP.Request):
		return fissionHTTP.HandlerFunc(func(w fissionHTTP.ResponseWriter, r *fissionHTTP.Request) { found(r.Context(), w, r) })
	}
	const wanted = "func(http.ResponseWriter, *http.Request) or an http.Handler"
	fissionAdapterFail(fissionFmt.Sprintf("%s is a %T, not a %s\n", fissionAdapterPlace, symbol, wanted))
	return nil
}

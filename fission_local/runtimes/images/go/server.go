// Behaves as the server of Fission's go-env image: it opens one plugin and hands it every request.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"plugin"
	"sync/atomic"
)

var handler atomic.Pointer[http.HandlerFunc]

// open finds the symbol in a plugin. Of a folder, only the first file counts.
func open(path, symbol string) (http.HandlerFunc, error) {
	if entries, err := os.ReadDir(path); err == nil && len(entries) > 0 {
		path = filepath.Join(path, entries[0].Name())
	}
	opened, err := plugin.Open(path)
	if err != nil {
		return nil, fmt.Errorf("error loading plugin: %w", err)
	}
	found, err := opened.Lookup(symbol)
	if err != nil {
		return nil, fmt.Errorf("entry point not found: %w", err)
	}
	switch function := found.(type) {
	case func(http.ResponseWriter, *http.Request):
		return function, nil
	case func(context.Context, http.ResponseWriter, *http.Request):
		return func(w http.ResponseWriter, r *http.Request) { function(r.Context(), w, r) }, nil
	case *http.HandlerFunc:
		return *function, nil
	case *http.Handler:
		return (*function).ServeHTTP, nil
	}
	// The real server panics too, which drops the connection.
	panic(fmt.Sprintf("entry point %s is a %T, not an HTTP handler", symbol, found))
}

func refuse(w http.ResponseWriter, status int, reason string) {
	log.Print(reason)
	w.WriteHeader(status)
	fmt.Fprint(w, reason)
}

func specialize(w http.ResponseWriter, path, symbol string) {
	if handler.Load() != nil {
		refuse(w, http.StatusBadRequest, "Not a generic container")
	} else if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		refuse(w, http.StatusNotFound, path+": not found")
	} else if function, err := open(path, symbol); err != nil {
		refuse(w, http.StatusInternalServerError, "error specializing function: "+err.Error())
	} else {
		handler.Store(&function)
	}
}

func main() {
	http.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/specialize", func(w http.ResponseWriter, _ *http.Request) {
		specialize(w, filepath.Join(os.Getenv("USERFUNCVOL"), "user"), "Handler")
	})
	http.HandleFunc("/v2/specialize", func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Filepath, FunctionName string }
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		specialize(w, asked.Filepath, asked.FunctionName)
	})
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if function := handler.Load(); function != nil {
			(*function)(w, r)
		} else {
			refuse(w, http.StatusInternalServerError, "Generic container: no requests supported")
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("RUNTIME_PORT"), nil))
}

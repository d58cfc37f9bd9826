// Exports the function's variables. This file sorts first, so it runs before the package's own initializers.
package main

// The aliases keep clear of the names that the function declares.
import (
	fissionLog "log"
	fissionOS "os"
	fissionPath "path/filepath"
	fissionRegexp "regexp"
)

func fissionAdapterSecrets() string {
	if root := fissionOS.Getenv("FISSION_SECRETS_DIR"); root != "" {
		return root
	}
	return "/secrets"
}

var _ = func() bool {
	valid := fissionRegexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	files, _ := fissionPath.Glob(fissionPath.Join(fissionAdapterSecrets(), "*", "*", "*"))
	for _, file := range files {
		name := fissionPath.Base(file)
		if !valid.MatchString(name) {
			continue
		}
		value, err := fissionOS.ReadFile(file)
		if err == nil {
			err = fissionOS.Setenv(name, string(value))
		}
		if err != nil {
			fissionLog.Printf("cannot set the variable %s: %v", name, err)
		}
	}
	return true
}()

package proc

import "os/exec"

// Detach starts a program that is the user's and not ours, such as a browser. It
// is the one way around the keeper: neither our end nor Ctrl-C reaches it. Only
// Path, Args and Env count.
func Detach(c Command) error {
	path, err := LookPath(c.Path, c.Env, ".")
	if err != nil {
		return err
	}
	cmd, err := detached(path, c)
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

func command(path string, c Command) *exec.Cmd {
	return &exec.Cmd{Path: path, Args: append([]string{path}, c.Args...), Env: append([]string{}, c.Env...)} // a nil Env would be ours
}

package shell

import (
	"slices"
	"strings"
	"sync"
)

// wrapper says where in a program's arguments the command that it runs begins.
// Flags are listed with spaces between them.
type wrapper struct {
	valued   string // flags that take a value
	scripted string // flags whose value is a script
	inert    string // flags with which nothing is run
	operands int    // arguments of its own, before the command
	rest     role   // what the remaining arguments are
}

type role int

const (
	command     role = iota
	script           // joined with spaces and given to a shell
	subcommand       // the first names another row of the table
	afterDashes      // a command, but only what follows --
	packaged         // a command whose program may carry a version: tool@1, image:1
	container        // an image, which may be the program, and perhaps a command
	nothing
)

const (
	dockerGlobal = "-H --host -c --context --config -l --log-level"
	composeFlags = "-f --file -p --project-name --profile --env-file --project-directory"
	execFlags    = "-e --env --env-file -u --user -w --workdir --index --detach-keys"
	runFlags     = execFlags + " -v --volume -p --publish --name --network --net --mount --entrypoint --platform -l --label" +
		" -m --memory --cpus -h --hostname --add-host --cap-add --cap-drop --device --dns --gpus --pull --restart" +
		" --security-opt --shm-size --tmpfs --ulimit --volumes-from --pid --ipc --userns --group-add --log-driver --log-opt --expose --link"
	npxFlags = "-p --package -w --workspace --registry --cache"
	uvFlags  = "--with --from -p --python --project --directory --package --extra --group --env-file --index"
)

var wrappers = sync.OnceValue(func() map[string]wrapper {
	table := map[string]wrapper{}
	for names, spec := range map[string]wrapper{
		"sudo": {
			valued: "-u --user -g --group -h --host -p --prompt -C --close-from -D --chdir -R --chroot -r --role -t --type -T --command-timeout -U --other-user",
			inert:  "-l --list -e --edit -V --version",
		},
		"doas":        {valued: "-u -C"},
		"pkexec,run0": {valued: "-u --user -g --group -D --chdir"},
		"su":          {valued: "-s --shell -g --group -G -w", scripted: "-c --command --session-command", rest: nothing},
		"runuser":     {valued: "-u --user -s --shell -g --group -G -w", scripted: "-c --command"},
		"sg":          {operands: 1, scripted: "-c", rest: script},
		"env":         {valued: "-u --unset -C --chdir -P -a --argv0", scripted: "-S --split-string"},
		"command":     {inert: "-v -V"},
		"exec":        {valued: "-a"},
		"time":        {valued: "-f --format -o --output"},
		"nice":        {valued: "-n --adjustment"},
		"ionice":      {valued: "-c --class -n --classdata", inert: "-p --pid"},
		"stdbuf":      {valued: "-i --input -o --output -e --error"},
		"caffeinate":  {valued: "-t -w"},

		"builtin,nohup,setsid,busybox,toybox,unbuffer,chronic,noglob,nocorrect,fakeroot,torsocks,valgrind,firejail,winpty,arch,cross-env": {},

		"timeout,gtimeout":          {valued: "-s --signal -k --kill-after", operands: 1},
		"chrt,taskset,gosu,su-exec": {operands: 1, inert: "-p --pid"},
		"chroot":                    {valued: "--userspec --groups", operands: 1},
		"flock":                     {valued: "-w --wait --timeout -E --conflict-exit-code", scripted: "-c --command", operands: 1},
		"nsenter,unshare":           {valued: "-t --target -S --setuid -G --setgid"},
		"systemd-run":               {valued: "-u --unit -p --property -E --setenv --uid --gid -M --machine --slice --working-directory"},
		"strace,ltrace":             {valued: "-e -o --output -p -s -u -E -P -a -I"},
		"proxychains,proxychains4":  {valued: "-f"},
		"xvfb-run":                  {valued: "-n --server-num -s --server-args -e -f"},
		"sshpass":                   {valued: "-p -f -d -P"},
		"wsl":                       {valued: "-d --distribution -u --user --cd"},
		"screen":                    {valued: "-S -c -t -h", inert: "-r -x -X"},
		"script":                    {scripted: "-c --command", operands: 1},
		"nix-shell":                 {scripted: "--run --command", rest: nothing},
		"watch":                     {valued: "-n --interval -q --equexit", rest: script},
		"parallel":                  {valued: "-j --jobs -n -N -a -S -I --colsep --delay --timeout --joblog", rest: script},
		"ssh":                       {valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w", operands: 1, rest: script},
		"xargs,gxargs":              {valued: "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -R -S -s --max-chars"},

		"docker,podman,nerdctl":                              {valued: dockerGlobal, rest: subcommand},
		"docker container,docker compose,docker-compose":     {valued: composeFlags, rest: subcommand},
		"docker exec,docker compose exec,docker compose run": {valued: runFlags, operands: 1},
		"docker run": {valued: runFlags, rest: container},

		"kubectl,oc,aws-vault,op,doppler,infisical,mise,gcloud,vagrant,dotenv,dotenvx,hookweir": {rest: afterDashes},

		"git":                      {valued: "-C -c --git-dir --work-tree --namespace", rest: subcommand},
		"git bisect,git submodule": {rest: subcommand},
		"git bisect run":           {},
		"git submodule foreach":    {rest: script},
		"git rebase":               {scripted: "-x --exec", rest: nothing},

		"tmux": {valued: "-L -S -f", rest: subcommand},
		"tmux new,tmux new-session,tmux new-window,tmux split-window": {valued: "-s -n -t -c -e -x -y -l", rest: script},

		"npm,pnpm,yarn,bun,uv,poetry,pipenv,pipx,pdm,bundle,conda,direnv,go,asdf,rbenv,pyenv": {valued: "-C --prefix --dir --cwd --filter --directory --project", rest: subcommand},
		"npx,bunx,pnpx,npm exec,npm x,pnpm exec,pnpm dlx,yarn exec,yarn dlx,bun x":            {valued: npxFlags, scripted: "-c --call", rest: packaged},
		"uvx,uv run,pipx run": {valued: uvFlags, rest: packaged},
		"go run":              {valued: "-tags -ldflags -mod", rest: packaged},
		"conda run":           {valued: "-n --name -p --prefix --cwd"},
		"direnv exec":         {operands: 1},
		"python,python3,py":   {valued: "-W -X", inert: "-c"},

		"poetry run,pipenv run,pdm run,bundle exec,asdf exec,rbenv exec,pyenv exec": {},
	} {
		for name := range strings.SplitSeq(names, ",") {
			table[name] = spec
		}
	}
	return table
})

// launchers are the usual way to start a project's own tools, as in
// "uv run pytest". To [Script.Only] such a pair is one command.
const launchers = "python python3 py npx bunx pnpx uvx npm pnpm yarn bun uv poetry pipenv pdm bundle go"

// sameAs maps a row to the one whose subcommands it shares.
var sameAs = map[string]string{"podman": "docker", "nerdctl": "docker", "docker container": "docker", "docker-compose": "docker compose"}

func listed(flags, flag string) bool {
	for other := range strings.SplitSeq(flags, " ") {
		if other == flag {
			return true
		}
	}
	return false
}

// option is a flag of a wrapper, with its value if it takes one.
type option struct{ flag, value string }

// split parts a wrapper's options and own operands from the rest.
func (spec wrapper) split(args []Word) (options []option, rest []Word) {
	own := spec.operands
	for len(args) > 0 {
		switch text := args[0].Text; {
		case text == "--":
			return options, args[min(1+own, len(args)):]
		case isFlag(text):
			options, args = spec.readFlag(options, args)
			continue
		case own > 0:
			own--
		case text != "-" && !isAssignment(text) && spec.rest != nothing:
			return options, args
		}
		args = args[1:]
	}
	return options, nil
}

// readFlag reads --name, --name=value, --name value, -abc, -abcvalue or -abc value.
func (spec wrapper) readFlag(options []option, args []Word) ([]option, []Word) {
	takesValue := func(flag string) bool { return listed(spec.valued, flag) || listed(spec.scripted, flag) }
	text, args := args[0].Text, args[1:]
	flag, value, attached := strings.Cut(text, "=")
	if !strings.HasPrefix(text, "--") && !takesValue(flag) {
		for i := 1; i < min(len(text), maxGroup); i++ {
			if flag, value = "-"+text[i:i+1], text[i+1:]; takesValue(flag) {
				break
			}
			options = append(options, option{flag: flag})
		}
		attached = value != ""
	}
	if takesValue(flag) && !attached && len(args) > 0 {
		value, args = args[0].Text, args[1:]
	}
	return append(options, option{flag, value}), args
}

// maxGroup is more short flags than any program has.
const maxGroup = 64

func isAssignment(text string) bool {
	name, _, ok := strings.Cut(text, "=")
	return ok && name != "" && !strings.ContainsAny(name, "/ \t\n;&|")
}

// unwrap follows what a wrapper runs. It returns that command's output, and how
// many of the arguments are the command's.
func (w *walker) unwrap(name string, spec wrapper, args []Word, in stream) (out stream, handed int) {
	if spec.rest == afterDashes {
		start := slices.IndexFunc(args, func(arg Word) bool { return arg.Text == "--" })
		if start < 0 {
			return stream{}, 0
		}
		return w.run(args[start+1:], in), len(args) - start - 1
	}
	options, rest := spec.split(args)
	has := func(flags string) bool {
		return slices.ContainsFunc(options, func(o option) bool { return listed(flags, o.flag) })
	}
	if name == "command" && has("-v") {
		return known(join(rest)), 0
	}
	if has(spec.inert) || strings.HasPrefix(name, "py") && spec.inert != "" && !has("-m") {
		return stream{}, 0
	}
	for _, o := range options {
		switch {
		case name == "env" && listed(spec.scripted, o.flag): // the value holds more of env's arguments
			return w.script("env "+o.value+quoted(rest), in), len(rest)
		case listed(spec.scripted, o.flag):
			w.indirect = true
			w.with(nil, func() { w.script(o.value, in) })
		case o.flag == "--entrypoint" && len(rest) > 0:
			w.run(append([]Word{{Text: o.value}}, rest[min(1-spec.operands, len(rest)):]...), in)
		}
	}
	if len(rest) == 0 {
		w.indirect = w.indirect || name == "xargs" // which runs echo
		if name == "ssh" || name == "su" && !has(spec.scripted) || name == "sudo" && has("-s -i --shell --login") || name == "parallel" {
			w.shell(nil, in, w.maybeScript)
		}
		return stream{}, 0
	}
	return w.runRest(name, spec.rest, options, rest, in)
}

func (w *walker) runRest(name string, kind role, options []option, rest []Word, in stream) (out stream, handed int) {
	switch kind {
	case subcommand:
		if other, ok := sameAs[name]; ok {
			name = other
		}
		name += " " + rest[0].Text
		if spec, ok := wrappers()[name]; ok && w.spend(len(rest)) {
			return w.unwrap(name, spec, rest[1:], in)
		}
		return stream{}, 0
	case script:
		w.with(nil, func() { w.joinedScript(name, options, rest, in) })
	case packaged:
		out = w.run(unversioned(rest, "@"), in)
	case container:
		w.note(unversioned(rest, ":@"))
		out = w.run(rest[1:], in)
	case command:
		if strings.HasSuffix(name, "xargs") {
			w.xargs(options, rest, in)
		} else {
			out = w.run(rest, in)
		}
	default:
		return stream{}, 0
	}
	return out, len(rest)
}

// joinedScript follows the arguments of a program that hands them to a shell.
func (w *walker) joinedScript(name string, options []option, rest []Word, in stream) {
	direct := name == "watch" && slices.ContainsFunc(options, func(o option) bool { return o.flag == "-x" || o.flag == "--exec" })
	switch {
	case direct, strings.HasPrefix(name, "tmux") && len(rest) > 1:
		w.run(rest, in)
	case name == "parallel" && rest[0].Text == ":::":
		for _, job := range rest[1:] {
			w.maybeScript(job.Text, stream{})
		}
	default:
		w.script(join(rest), in)
	}
}

func unversioned(words []Word, marks string) []Word {
	words = slices.Clone(words)
	program := &words[0]
	base := strings.LastIndex(program.Text, "/") + 1
	if mark := strings.IndexAny(program.Text[base:], marks); mark > 0 {
		program.Text = program.Text[:base+mark]
		program.fixed = min(program.fixed, len(program.Text))
	}
	return words
}

func (w *walker) xargs(options []option, words []Word, in stream) {
	if !in.known {
		in.text = unknown
	}
	if !w.spend(len(in.text)) {
		return
	}
	placeholder := ""
	for _, o := range options {
		switch o.flag {
		case "-I", "-J":
			placeholder = o.value
		case "-i", "--replace":
			placeholder = "{}"
		}
	}
	if placeholder == "" {
		w.run(w.appendComputed(slices.Clip(words), in.text, true), stream{})
		return
	}
	for line := range strings.SplitSeq(strings.TrimSpace(in.text), "\n") {
		if w.spend(wordCost * len(words)) {
			w.run(w.fill(words, placeholder, line), stream{})
		}
	}
}

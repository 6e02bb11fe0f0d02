package mask

import "strings"

// userInfo reads the password in scheme://user:password@host, or a token that
// stands in the place of both.
func (s *scanner) userInfo(_, start int) int {
	end := s.wordEnd(start, wordByte&^slash|operator|bracket)
	authority := s.text[start:end]
	host := strings.IndexByte(authority, '@')
	if host < 0 {
		return end
	}
	// A password may hold a bare @, but one in the query must not hide the host.
	more := authority[host:skip(authority, host, wordByte)]
	if query := strings.IndexAny(more, "?#"); query >= 0 {
		more = more[:query]
	}
	host += strings.LastIndexByte(more, '@')
	user, secret, paired := strings.Cut(authority[:host], ":")
	port := skip(secret, 0, digit)
	switch {
	case strings.ContainsAny(user, "?#") || !only(user, wordByte):
	case port >= 2 && (is(at(secret, port), operator|bracket) || at(secret, port) == '?'):
	case paired && !isPlaceholder(secret):
		s.addPieces(start+len(user)+1, start+host)
	case !paired && len(user) >= 16 && only(user, base64URL) && looksRandom(user):
		s.add(start, start+host)
	}
	return end
}

// userFlag reads the password in curl -u user:password.
func (s *scanner) userFlag(flag, start int) int {
	if !strings.Contains(s.commandBefore(flag), "curl ") {
		return start
	}
	start = skip(s.text, start, quote)
	end := s.wordEnd(start, wordByte&^slash)
	if user, secret, _ := strings.Cut(s.text[start:end], ":"); !isPlaceholder(secret) && !only(user, digit) {
		s.add(start+len(user)+1, end)
	}
	return end
}

// passwordFlag reads -p for the programs that mean a password by it.
func (s *scanner) passwordFlag(flag, start int) int {
	command := s.commandBefore(flag)
	if strings.HasSuffix(command, "sshpass") || strings.Contains(command, "docker login") {
		start = skip(s.text, start, blank)
	} else if !strings.HasPrefix(command, "mysql") && !strings.Contains(command, " mysql ") {
		return start
	}
	start = skip(s.text, start, quote)
	end := s.wordEnd(start, wordByte)
	if password.fits(s.text[start:end]) {
		s.add(start, end)
	}
	return end
}

// commandBefore returns the nearby part of the command that goes on at end.
func (s *scanner) commandBefore(end int) string {
	start := end
	for ; start > max(0, end-200); start-- {
		if c := s.text[start-1]; is(c, operator) || c == '\n' && at(s.text, start-2) != '\\' {
			break
		}
	}
	return s.text[min(end, skip(s.text, start, blank)):end]
}

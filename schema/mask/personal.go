package mask

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// issuers holds the ranges of a card's first four digits, with their lengths.
var issuers = []struct{ from, to, shortest, longest int }{
	{2200, 2204, 16, 19}, // Mir
	{2221, 2720, 16, 16}, // Mastercard
	{3000, 3059, 14, 14}, // Diners Club
	{3400, 3499, 15, 15}, // American Express
	{3528, 3589, 16, 19}, // JCB
	{3600, 3699, 14, 16}, // Diners Club
	{3700, 3799, 15, 15}, // American Express
	{3800, 3999, 14, 14}, // Diners Club
	{4000, 4999, 13, 13}, // Visa
	{4000, 4999, 16, 16},
	{4000, 4999, 19, 19},
	{5018, 5038, 16, 19}, // Maestro, Dankort
	{5100, 5599, 16, 16}, // Mastercard
	{6011, 6011, 16, 19}, // Discover
	{6200, 6299, 16, 19}, // UnionPay
	{6304, 6304, 16, 19}, // Maestro
	{6440, 6599, 16, 19}, // Discover, RuPay
	{6759, 6763, 16, 19}, // Maestro
}

func (s *scanner) findCards() {
	for i := nextDigit(s.text, 0); i < len(s.text); i = nextDigit(s.text, i) {
		end := s.card(i)
		s.add(i, end)
		i = skip(s.text, max(i, end), digit)
	}
}

// nextDigit returns where the first digit at or after i is, or the text's length.
func nextDigit(text string, i int) int {
	const ones = 0x0101010101010101
	for ; i+8 <= len(text); i += 8 { // eight bytes at once: a digit is the only one below 10 after the xor
		word := binary.LittleEndian.Uint64([]byte(text[i:i+8])) ^ '0'*ones
		if digits := (word - 10*ones) &^ word & (0x80 * ones); digits != 0 {
			return i + bits.TrailingZeros64(digits)/8
		}
	}
	for i < len(text) && !is(text[i], digit) {
		i++
	}
	return i
}

// card returns the end of the longest card number that starts at start, or 0.
func (s *scanner) card(start int) (end int) {
	text := s.text
	isFraction := at(text, start-1) == '.' && is(at(text, start-2), digit)
	isInID := at(text, start-1) == '-' && is(at(text, start-2), digit)
	if isFraction || isInID || !startsWord(text, start) {
		return 0
	}
	digits := make([]byte, 0, 19)
	for i := start; ; {
		next := skip(text, i, digit)
		if group := next - i; group < 3 && len(digits) < 12 || group == 0 || len(digits)+group > cap(digits) || i == start && group != 4 && group < 13 {
			return end
		}
		digits = append(digits, text[i:next]...)
		after := at(text, next)
		goesOn := is(after, letter) || (after == '.' || after == '-') && is(at(text, next+1), digit)
		if !goesOn && isCard(digits) {
			end = next
		}
		if i = afterSeparator(text, next); i == next {
			return end
		}
	}
}

// afterSeparator passes over what stands between the groups of a number.
func afterSeparator(text string, i int) int {
	for _, separator := range [...]string{" ", "-", "\u00a0", "\u202f"} {
		if strings.HasPrefix(text[i:], separator) {
			return i + len(separator)
		}
	}
	return i
}

func isCard(digits []byte) bool {
	if len(digits) < 13 {
		return false
	}
	prefix, luhn := 0, 0
	for i, c := range digits {
		n := int(c - '0')
		if i < 4 {
			prefix = prefix*10 + n
		}
		if (len(digits)-i)%2 == 0 {
			n = n*2%10 + n/5
		}
		luhn += n
	}
	for _, issuer := range issuers {
		if issuer.from <= prefix && prefix <= issuer.to && issuer.shortest <= len(digits) && len(digits) <= issuer.longest {
			return luhn%10 == 0
		}
	}
	return false
}

// ibanCountries lists the countries by the length of their IBANs.
var ibanCountries = [...]string{
	15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
	25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
	29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
}

func (s *scanner) findIBANs() {
	text := s.text
	for i := nextDigit(text, 2); i+1 < len(text); i = nextDigit(text, skip(text, i, digit)) {
		if is(text[i+1], digit) && is(text[i-1], letter) && is(text[i-2], letter) && startsWord(text, i-2) {
			s.add(i-2, s.iban(i-2))
		}
	}
}

// iban returns the end of the IBAN that starts at start, or 0.
func (s *scanner) iban(start int) int {
	text := s.text
	country := [2]byte{text[start] &^ 0x20, text[start+1] &^ 0x20}
	length := slices.IndexFunc(ibanCountries[:], func(list string) bool { return strings.Contains(list, string(country[:])) })
	if length < 0 {
		return 0
	}
	remainder, i := 0, start+4
	for n := 4; n < length; n, i = n+1, i+1 {
		if i = afterSeparator(text, i); !is(at(text, i), alnum) {
			return 0
		}
		remainder = mod97(remainder, text[i])
	}
	for _, c := range []byte(text[start : start+4]) {
		remainder = mod97(remainder, c)
	}
	if remainder != 1 || is(at(text, i), alnum) {
		return 0
	}
	return i
}

func mod97(remainder int, c byte) int {
	if is(c, digit) {
		return (remainder*10 + int(c-'0')) % 97
	}
	return (remainder*100 + int(c|0x20-'a') + 10) % 97
}

// findEmails finds the addresses in which the @ is written as sign.
func (s *scanner) findEmails(sign string) {
	for i := 0; ; i++ {
		next := strings.Index(s.text[i:], sign)
		if next < 0 {
			return
		}
		i += next
		if start, end := s.mailbox(i), s.domainEnd(i+len(sign)); start < i && end > 0 {
			s.add(start, end)
		}
	}
}

// mailbox returns the start of the part of an address before the @ at end.
func (s *scanner) mailbox(end int) int {
	text, start := s.text, end
	for {
		c := at(text, start-1)
		if size := accentedBefore(text, start); size > 0 {
			start -= size
		} else if is(c, base64URL|dot) || c == '+' || c == '\'' && start < end && is(at(text, start-2), letter) && is(text[start], letter) {
			start--
		} else {
			break
		}
	}
	if at(text, start-1) == '\\' && strings.IndexByte("nrt", text[start]) >= 0 && start+1 < end {
		start++
	}
	user := skipBack(text, start-1, base64URL|dot, longestName)
	inURL := strings.HasSuffix(text[:start], "://") || at(text, start-1) == ':' && strings.HasSuffix(text[:user], "://")
	if inURL || text[start:end] == "git" {
		return end
	}
	return skip(text, start, dot)
}

// accentedBefore returns the size of the Latin, Greek or Cyrillic letter beyond
// ASCII that ends at i, or 0. Scripts without spaces would swallow a sentence.
func accentedBefore(text string, i int) int {
	if lead := at(text, i-2); lead >= 0xC3 && lead <= 0xD4 && at(text, i-1)&0xC0 == 0x80 {
		return 2
	}
	return 0
}

// domainEnd returns the end of the mail domain that starts at start, or 0.
func (s *scanner) domainEnd(start int) int {
	end := skip(s.text, start, base64URL|dot)
	for accentedBefore(s.text, end+2) > 0 {
		end = skip(s.text, end+2, base64URL|dot)
	}
	domain := strings.TrimRight(s.text[start:end], ".-_")
	lastDot := strings.LastIndexByte(domain, '.')
	top := domain[lastDot+1:]
	if lastDot < 1 || len(top) < 2 || !only(top, letter|symbol) && !strings.HasPrefix(top, "xn--") || slices.Contains(fileEndings, top) {
		return 0
	}
	return start + len(domain)
}

// fileEndings are seen after an @ in names such as icon@2x.png.
var fileEndings = []string{"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "go", "txt", "service", "socket", "patch", "tgz"}

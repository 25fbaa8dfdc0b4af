package outcome

import (
	"strconv"
	"strings"
	"time"
)

// longestWait bounds what is believed of a stated wait.
const longestWait = 400 * 24 * time.Hour

var (
	// resetCue is what comes before a time. The name of a header, such as
	// anthropic-ratelimit-tokens-reset, is none: it says when a bucket is full, not when to retry.
	resetCue = pattern(`(?:^|[^a-z-])(?:reset(?:s|ting)?(?:_?at| time)?|renew(?:s|ed)?|refresh(?:es|ed)?|regain access|again|available|until|wait|` +
		`retry(?:[-_ ]?after|delay)?)(?: (?:at|on|in|after|for))?(?: about| approximately)?[\s:='"~\\]*|reached\||(?:将在|将于|请在|请于|请等待|重置时间|恢复时间)[\s:：]*`)
	epochTime = pattern(`^\d{10}(?:\d{3})?\b`)
	spanPart  = pattern(`^(?:,? and |,? )?(\d{1,7}(?:\.\d+)?) ?(days?|d|hours?|hrs?|h|milliseconds?|ms|minutes?|mins?|m|seconds?|secs?|s|天|个?小时|分钟?|秒)`)
	bareSpan  = pattern(`^\d{1,7}(?:$|['"\\,;)}]|\.(?:$| ))`)
)

// statedReset returns the latest reset that a message states, in UTC, or zero.
func statedReset(text string, now time.Time, kind LimitKind) time.Time {
	lower := lowerASCII(text)
	var latest time.Time
	for _, cue := range resetCue().FindAllStringIndex(lower, -1) {
		rest := lower[cue[1]:]
		if strings.HasSuffix(rest, ellipsis) && len(rest) < 64 && !strings.Contains(rest, ")") {
			break // the time, or its zone, was cut off
		}
		var at time.Time
		if digits := epochTime().FindString(rest); digits != "" {
			n, _ := strconv.ParseInt(digits, 10, 64)
			at = epoch(n)
		} else if wall, ok := parseWallTime(text[cue[1]:], now.Location()); ok {
			at = wall.nearest(now, grace(kind))
		} else if span, ok := parseSpan(rest, strings.Contains(lower[cue[0]:cue[1]], "after")); ok {
			at = now.Add(span)
		}
		if at.After(latest) {
			latest = at.UTC()
		}
	}
	return latest
}

// grace is how long ago a time without a date may have passed before it means the next day.
func grace(kind LimitKind) time.Duration {
	switch kind {
	case LimitSession:
		return 9 * time.Hour // tomorrow's would be much too far off for a window of five hours
	case LimitWeekly, LimitModel:
		return 11 * time.Minute // these do end nearly a day ahead: ten minutes, and the seconds that the CLI drops
	default:
		return time.Hour
	}
}

// parseSpan reads "12 minutes", "2h 30m" or "1 小时" from the start of text, and if
// bareSeconds is set, a number alone.
func parseSpan(text string, bareSeconds bool) (span time.Duration, ok bool) {
	for range 4 {
		m := spanPart().FindStringSubmatch(text)
		if m == nil || m[2][0] <= 'z' && startsWithLetter(text[len(m[0]):]) {
			break
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		if n*float64(unitOf(m[2])) > float64(longestWait) {
			return 0, false
		}
		span, ok, text = span+time.Duration(n*float64(unitOf(m[2]))), true, text[len(m[0]):]
	}
	if !ok && bareSeconds && bareSpan().MatchString(text) {
		return time.Duration(leadingNumber(text)) * time.Second, true
	}
	return span, ok
}

func unitOf(word string) time.Duration {
	switch {
	case word[0] == 'd' || word == "天":
		return 24 * time.Hour
	case word[0] == 'h' || strings.HasSuffix(word, "小时"):
		return time.Hour
	case word == "ms" || strings.HasPrefix(word, "milli"):
		return time.Millisecond
	case word[0] == 'm' || strings.HasPrefix(word, "分"):
		return time.Minute
	}
	return time.Second
}

func startsWithLetter(lower string) bool { return lower != "" && 'a' <= lower[0] && lower[0] <= 'z' }

// leadingNumber returns the number that text starts with, or 0.
func leadingNumber(text string) int {
	n, _ := strconv.Atoi(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))])
	return n
}

// lowerASCII keeps every byte in its place, so that an index into it is one into text.
func lowerASCII(text string) string {
	b := []byte(text)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c + 'a' - 'A'
		}
	}
	return string(b)
}

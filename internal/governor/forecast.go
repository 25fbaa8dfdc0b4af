package governor

// usualTokensPerByte stands in until a model has reported a count.
const usualTokensPerByte = 0.25

// forecast guesses what a request will cost from what the last ones did. It never looks at
// max_tokens, which the limits ignore.
type forecast struct {
	tokensPerByte average // of requests that use no cache
	cachedInput   average // of those that do: their size says nothing, since cache reads are free
	cacheFilled   bool
	output        average
}

func (f *forecast) input(r request) float64 {
	switch {
	case r.usesCache:
		return f.cachedInput.value
	case f.tokensPerByte.samples == 0:
		return float64(r.size) * usualTokensPerByte
	}
	return float64(r.size) * f.tokensPerByte.value
}

func (f *forecast) learnInput(r request, tokens float64) {
	switch {
	case !r.usesCache:
		f.tokensPerByte.add(tokens / float64(max(r.size, 1)))
	case f.cacheFilled:
		f.cachedInput.add(tokens)
	default:
		f.cacheFilled = true // the first request pays for the whole prefix, unlike those that follow
	}
}

// average is a mean that leans toward its last few samples.
type average struct {
	value   float64
	samples int
}

func (a *average) add(sample float64) {
	a.samples = min(a.samples+1, 8)
	a.value += (sample - a.value) / float64(a.samples)
}

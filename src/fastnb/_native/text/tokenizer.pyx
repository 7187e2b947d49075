"""Cuts a document into terms, as spans of a UTF-8 buffer. No term becomes a Python object."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastnb._native.text.documents cimport TOKENS, UCS2, UCS4, UTF8
from fastnb._native.memory cimport reserve
from fastnb._native.simd cimport load64, use_avx2
from fastnb._native.text.symbols cimport drop_stray_joiners, starts_symbol, symbol_end
from fastnb._native.text.unicode cimport KIND, MARK, SPACE, UNSPACED, WORD, put_utf8
from fastnb._native.text.vocabulary cimport BLOCK, PADDING, Vocabulary
from fastnb._native.text.ngrams cimport MAX_N

from fastnb._native.interrupts import stop_if_interrupted
from fastnb._native.text import ngram_terms


ANALYZERS = ("word", "char", "char_wb", "mixed")


cdef extern from "text/words.h" nogil:
    void prepare_words "fnb_prepare_words"()
    int64_t find_words "fnb_find_words"(
        bint avx2, const uint8_t* text, int64_t length, bint any_script, bint lowercase, int64_t min_length,
        int64_t max_length, uint8_t* out, uint32_t* edges)

cdef extern from "text/symbol_words.h" nogil:
    void prepare_symbols "fnb_prepare_symbols"()
    bint is_ascii_symbol "fnb_is_ascii_symbol"(uint8_t byte)
    int64_t find_words_and_symbols "fnb_find_words_and_symbols"(
        bint avx2, const uint8_t* text, int64_t length, bint any_script, bint lowercase, int64_t min_length,
        int64_t max_length, uint8_t* out, uint32_t* edges)


prepare_words()
prepare_symbols()
cdef uint32_t BREAK = UINT32_MAX  # as a unit of an n-gram, -1


cdef enum:
    MAX_LISTED_TERMS = 1 << 30
    PREFIX_CHARACTERS = 5
    LEADING_CHARACTERS = 150  # of a document, which give its character 4-grams under the mixed analyzer
    NGRAM_BYTES = 18 * LEADING_CHARACTERS


cdef struct Emitter:
    TermSink sink
    void* context
    const uint8_t* text
    Py_ssize_t count
    Span[BLOCK] spans


cdef inline int emit_span(Emitter* emitter, uint32_t start, uint32_t stop) except -1 nogil:
    """Queue one term's span, and pass the queue to the sink when it holds a whole block."""
    emitter.spans[emitter.count] = Span(start, stop)
    emitter.count += 1
    if emitter.count == BLOCK:
        emitter.count = 0
        emitter.sink(emitter.context, emitter.text, emitter.spans, BLOCK)
    return 0


cdef int emit_ngrams(
    Emitter* emitter, const Span* spans, Py_ssize_t count, Py_ssize_t min_n, Py_ssize_t max_n
) except -1 nogil:
    """Queue every n-gram of `min_n` to `max_n` consecutive spans as a term."""
    cdef Py_ssize_t n, i
    for n in range(min_n, min(max_n, count) + 1):
        for i in range(count - n + 1):
            emit_span(emitter, spans[i].start, spans[i + n - 1].stop)
    return 0


cdef inline int make_room(Pieces* pieces, Py_ssize_t n_bytes, Py_ssize_t n_spans) except -1 nogil:
    """Enlarge the buffers of `pieces` to hold `n_bytes` of text and `n_spans` spans."""
    if n_bytes >= UINT32_MAX:
        with gil:
            raise ValueError("A document is past the limit of 2^30 characters once it is normalised.")
    pieces.text = <uint8_t*>reserve(&pieces.text_memory, n_bytes + PADDING)
    pieces.spans = <Span*>reserve(&pieces.span_memory, n_spans * sizeof(Span))
    return 0


cdef inline void add_piece(Pieces* pieces, const uint8_t* start, const uint8_t* stop) noexcept nogil:
    """Append the span from `start` to `stop` to the list of words or characters."""
    pieces.spans[pieces.count] = Span(<uint32_t>(start - pieces.text), <uint32_t>(stop - pieces.text))
    pieces.count += 1


cdef int split_tokens(const Document* document, Pieces* pieces) except -1 nogil:
    """Split a document that was tokenized beforehand at the 0xFF bytes that end its tokens."""
    cdef Py_ssize_t i, start = 0
    make_room(pieces, document.length, document.length)
    memcpy(pieces.text, document.data, document.length)
    for i in range(document.length):
        if pieces.text[i] == 0xFF:
            add_piece(pieces, pieces.text + start, pieces.text + i)
            start = i + 1
    return 0


cdef int encode_characters(const Characters* characters, Pieces* pieces) except -1 nogil:
    """Write the characters to `pieces` as UTF-8, with a span for each. Breaks are left out."""
    cdef Py_ssize_t i
    make_room(pieces, 4 * characters.size, characters.size)
    cdef uint8_t* start = pieces.text
    cdef uint8_t* stop
    pieces.count = 0
    for i in range(characters.size):
        if characters.items[i] != BREAK:
            stop = put_utf8(start, characters.items[i])
            add_piece(pieces, start, stop)
            start = stop
    return 0


cdef inline Py_ssize_t find_terms(
    Tokenizer tokenizer, const uint8_t* text, Py_ssize_t length, bint any_script, Py_ssize_t max_length,
    uint8_t* out,
) except -2 nogil:
    """Copy `text` to `out`, and write the spans of its words, and of any symbols, after the present pieces.

    Return their number, or -1 if the text is not ASCII and should be. The spans count from `out`.
    """
    cdef Pieces* pieces = &tokenizer._pieces
    make_room(pieces, 0, pieces.count + (length if tokenizer._symbols else length // 2) + 65)
    cdef uint32_t* edges = <uint32_t*>(pieces.spans + pieces.count)
    cdef Py_ssize_t min_length = tokenizer._min_length
    if tokenizer._symbols:
        return find_words_and_symbols(
            use_avx2(), text, length, any_script, tokenizer._lowercase, min_length, max_length, out, edges
        )
    return find_words(
        use_avx2(), text, length, any_script, tokenizer._lowercase, min_length, max_length, out, edges
    )


cdef Py_ssize_t limit_characters(
    const uint8_t* text, Span* words, Py_ssize_t count, Py_ssize_t min_length, Py_ssize_t max_length
) noexcept nogil:
    """Drop the words under `min_length` characters, cut those over `max_length`, and return how many remain.

    Symbols are kept.
    """
    cdef Py_ssize_t i, length, n_kept = 0
    cdef uint32_t at
    cdef Span word
    for i in range(count):
        word = words[i]
        length = word.stop - word.start
        if length == 1 and is_ascii_symbol(text[word.start]):
            length = min_length
        elif length <= 4 * (min_length - 1) or length > max_length:  # or else it is within both limits
            length = 0
            for at in range(word.start, word.stop):
                length += text[at] & 0xC0 != 0x80
                if length > max_length:
                    word.stop = at
                    break
        words[n_kept] = word
        n_kept += length >= min_length
    return n_kept


cdef inline uint32_t unit_at(const Document* document, Py_ssize_t index) noexcept nogil:
    """Return code unit `index` of a document, whatever the width of its encoding."""
    if document.encoding == UCS2:
        return (<const uint16_t*>document.data)[index]
    if document.encoding == UCS4:
        return (<const uint32_t*>document.data)[index]
    return (<const uint8_t*>document.data)[index]


cdef int refuse_encoding(Documents documents, Py_ssize_t index) except -1 with gil:
    """Raise the ValueError that says that document `index` is not valid UTF-8."""
    raise ValueError(f"Document {documents.first_number + index} is not valid UTF-8.")


cdef int collect_terms(void* found, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
    """Append a block of terms to the Python list `found`, as str."""
    cdef Py_ssize_t i
    with gil:
        for i in range(count):
            (<list>found).append(text[spans[i].start:spans[i].stop].decode("utf-8", "surrogatepass"))
    return 0


cdef int append_spans(void* terms, const uint8_t* text, const Span* spans, Py_ssize_t count) except -1 nogil:
    """Add spans to a list of terms, which borrows the text that they point into."""
    cdef Pieces* own = <Pieces*>terms
    if (own.count + count) >> 20 != own.count >> 20:
        with gil:
            stop_if_interrupted()
            if own.count >= MAX_LISTED_TERMS:
                raise ValueError("A document has over a billion terms. Split it, or use shorter n-grams.")
    own.text, own.spans = <uint8_t*>text, <Span*>reserve(&own.span_memory, (own.count + count) * sizeof(Span))
    memcpy(own.spans + own.count, spans, count * sizeof(Span))
    own.count += count
    return 0


cdef uint8_t* add_prefixes(const Pieces* words, Pieces* terms, uint8_t* out) noexcept nogil:
    """Add the first five characters of each word that has five, with a hyphen, and return where they end."""
    cdef Py_ssize_t i, length, size, n_characters, count = terms.count
    cdef const uint8_t* word
    cdef uint64_t head
    for i in range(words.count):
        word, length = words.text + words.spans[i].start, words.spans[i].stop - words.spans[i].start
        head, size = load64(word), PREFIX_CHARACTERS
        n_characters = length
        memcpy(out, &head, 8)
        if (head & 0x8080808080ULL != 0) & (length >= PREFIX_CHARACTERS):
            size = n_characters = 0
            while size < length and (n_characters < PREFIX_CHARACTERS or word[size] & 0xC0 == 0x80):
                n_characters += word[size] & 0xC0 != 0x80
                out[size] = word[size]
                size += 1
        # A short word is written too, and then overwritten, since its length cannot be predicted.
        out[size] = c"-"
        terms.spans[count] = Span(<uint32_t>(out - terms.text), <uint32_t>(out - terms.text + size + 1))
        count += n_characters >= PREFIX_CHARACTERS
        out += (size + 1) * (n_characters >= PREFIX_CHARACTERS)
    terms.count = count
    return out


cdef Py_ssize_t count_leading_units(const Document* document, Py_ssize_t n_characters) noexcept nogil:
    """Return how many units of its encoding the first `n_characters` of a document take."""
    cdef Py_ssize_t i
    if document.encoding != UTF8:
        return min(document.length, n_characters)
    for i in range(document.length):
        n_characters -= (<const uint8_t*>document.data)[i] & 0xC0 != 0x80
        if n_characters < 0:
            return i
    return document.length


@cython.final
cdef class Tokenizer:
    """A tokenizer that cuts documents into word or character n-grams.

    It holds scratch memory, so each thread needs its own. Lengths are in characters.
    """

    def __init__(
        self, CharacterTables tables not None, analyzer, ngram_range, bint lowercase, Py_ssize_t min_length,
        Py_ssize_t max_length, WordFilter word_filter, bint words_hold_spaces=False, bint symbols=False,
    ):
        self._tables = tables
        self._analyzer = ANALYZERS.index(analyzer)
        self.min_n, self.max_n = ngram_range
        if self.min_n < 1:
            raise ValueError("An n-gram has at least one item.")
        self._lowercase = lowercase
        self._min_length = min_length
        self._max_length = max_length
        self._filter = word_filter
        self._symbols = symbols
        self.of_words = self._analyzer == WORDS or self._analyzer == MIXED
        # In a trie, a term's text must tell its units, and every term has at least min_n of them.
        self.suits_trie = 1 < self.max_n <= MAX_N and not words_hold_spaces
        self.suits_trie &= self._analyzer != CHARACTERS_IN_WORDS or self.min_n <= 3

    def __dealloc__(self):
        free(self._characters.memory.data)
        free(self._spare.memory.data)
        free(self._pieces.text_memory.data)
        free(self._pieces.span_memory.data)
        free(self._joined.text_memory.data)
        free(self._joined.span_memory.data)
        free(self._terms.text_memory.data)
        free(self._terms.span_memory.data)

    def index(self, text, offsets, frequent=None):
        """Build an index from distinct packed terms to their ids, for readers with a tokenizer like this one.

        It is an n-gram trie where one fits, and otherwise a hash table. `frequent` marks the terms that
        should be quickest to find.
        """
        if self.suits_trie and not (self.of_words and text.min(initial=32) < 32):
            trie = ngram_terms.build_trie(text, offsets, self.of_words)
            if trie is not None:
                return trie
        return Vocabulary.from_terms(text, offsets, None if frequent is None else frequent.view("uint8"))

    def terms(self, Documents documents not None):
        """Return the terms of all the documents, as one list of str."""
        cdef list found = []
        cdef Py_ssize_t i
        for i in range(documents.size):
            self.tokenize(documents, i, collect_terms, <void*>found)
        return found

    cdef int tokenize(
        self, Documents documents, Py_ssize_t index, TermSink sink, void* context
    ) except -1 nogil:
        """Cut document `index` into terms, and pass them to `sink` a block at a time."""
        cdef Pieces* pieces = &self._pieces
        cdef Py_ssize_t i, start = 0
        cdef Py_ssize_t[TERM_BLOCKS] block_ends
        cdef Emitter emitter
        if self._analyzer == MIXED:
            self._list_mixed_terms(documents, index, block_ends)
            pieces = &self._terms
        elif self.of_words:
            pieces = self.words(documents, index, self.max_n > 1)
        else:
            encode_characters(self.characters(documents, index), pieces)
        if self.max_n == 1:
            while start < pieces.count:
                sink(context, pieces.text, pieces.spans + start, min(pieces.count - start, BLOCK))
                start += BLOCK
            return 0
        emitter.sink, emitter.context, emitter.text, emitter.count = sink, context, pieces.text, 0
        if self._analyzer == CHARACTERS_IN_WORDS:
            # Each word stands between two spaces of its own. One shorter than min_n counts once, whole.
            for i in range(pieces.count):
                if i > start and pieces.text[pieces.spans[i].start] == c" ":
                    emit_ngrams(
                        &emitter, pieces.spans + start, i + 1 - start, min(self.min_n, i + 1 - start),
                        self.max_n,
                    )
                    start = i + 1
        else:
            emit_ngrams(&emitter, pieces.spans, pieces.count, self.min_n, self.max_n)
        return sink(context, pieces.text, emitter.spans, emitter.count)

    cdef const Pieces* list_terms(
        self, Documents documents, Py_ssize_t index, Py_ssize_t* block_ends
    ) except NULL nogil:
        """Return all the terms of a document, valid until the next call, and write where each block ends."""
        cdef Py_ssize_t block
        if self._analyzer == MIXED:
            self._list_mixed_terms(documents, index, block_ends)
            return &self._terms
        self._terms.count = 0
        self.tokenize(documents, index, append_spans, &self._terms)
        for block in range(TERM_BLOCKS):
            block_ends[block] = self._terms.count
        return &self._terms

    cdef int _list_mixed_terms(
        self, Documents documents, Py_ssize_t index, Py_ssize_t* block_ends
    ) except -1 nogil:
        """Spell out a document's words, word pairs, prefixes and character 4-grams, in that order.

        Their spellings differ: "refund", "<s> refund" and "card </s>", "refun-", and "[ ref]".
        """
        cdef const Pieces* words = self.words(documents, index, False)
        cdef Pieces* terms = &self._terms
        cdef Py_ssize_t i, length, n_words = words.count, n_bytes = n_words
        cdef const uint8_t* word
        for i in range(n_words):
            n_bytes += words.spans[i].stop - words.spans[i].start
        make_room(terms, 2 * n_bytes + NGRAM_BYTES + 4 * PADDING, 3 * n_words + LEADING_CHARACTERS + 2)
        cdef Span* spans = terms.spans
        cdef uint32_t previous = 0, used = 4
        memcpy(terms.text, <const char*>b"<s> ", 4)
        for i in range(n_words):
            word, length = words.text + words.spans[i].start, words.spans[i].stop - words.spans[i].start
            memcpy(terms.text + used, word, PADDING)
            if length > PADDING:
                memcpy(terms.text + used, word, length)
            spans[i], spans[n_words + i] = Span(used, used + length), Span(previous, used + length)
            terms.text[used + length] = c" "
            previous, used = used, used + length + 1
        memcpy(terms.text + used, <const char*>b"</s>", 4)
        spans[2 * n_words] = Span(previous, used + 4)
        terms.count = 2 * n_words + (n_words > 0)
        block_ends[0], block_ends[1] = n_words, terms.count
        cdef uint8_t* out = add_prefixes(words, terms, terms.text + used + 4)
        block_ends[2] = terms.count
        cdef Document start = documents.items[index]
        if self._filter is not None or start.encoding == TOKENS:  # the n-grams see only the words that remain
            start = Document(terms.text + 4, used - 4, UTF8)
        self._add_character_ngrams(start, out)
        block_ends[3] = terms.count
        return 0

    cdef uint8_t* _add_character_ngrams(self, Document start, uint8_t* out) except NULL nogil:
        """Add the 4-grams of a text's first characters, with a space at each end and no two in a row."""
        cdef uint8_t[4 * LEADING_CHARACTERS + 2 + PADDING] text
        cdef uint16_t[LEADING_CHARACTERS + 3] offsets
        cdef const uint8_t* properties = &self._tables.properties[0]
        cdef Py_ssize_t i, length, size = 1
        cdef bint space, space_before = True
        cdef uint32_t character
        cdef Document whole = start
        cdef Py_ssize_t reach = LEADING_CHARACTERS + 32
        text[0], offsets[0], offsets[1] = c" ", 0, 1
        while True:  # normalising may shorten the text, and a mark may follow the last character
            start.length = count_leading_units(&whole, reach)
            if not self._tables.read(&start, &self._characters, &self._spare):
                return out
            i, size, space_before = 0, 1, True
            while i < self._characters.size and size <= LEADING_CHARACTERS:
                character = self._characters.items[i]
                space = properties[character] & KIND == SPACE
                offsets[size + 1] = put_utf8(text + offsets[size], c" " if space else character) - text
                size += not (space & space_before)
                i, space_before = i + 1, space
            if start.length == whole.length or i + 8 < self._characters.size:
                break
            reach *= 4
        text[offsets[size]], offsets[size + 1] = c" ", offsets[size] + 1
        size += not space_before
        for i in range(size - 3):
            length = offsets[i + 4] - offsets[i]
            out[0] = c"["
            memcpy(out + 1, text + offsets[i], 16)
            out[length + 1] = c"]"
            add_piece(&self._terms, out, out + length + 2)
            out += length + 2
        return out

    cdef Pieces* words(self, Documents documents, Py_ssize_t index, bint joined) except NULL nogil:
        """Return a document's words, after stop words are dropped and the rest are stemmed.

        They are valid until the next call. If `joined`, they lie one space apart.
        """
        cdef const Document* document = &documents.items[index]
        self._pieces.count = 0
        if document.encoding == TOKENS:
            split_tokens(document, &self._pieces)
        elif not self._split_ascii(document) and not self._split_any_script(document):
            refuse_encoding(documents, index)
        if self._filter is None and not joined:
            return &self._pieces
        self._join_words()
        return &self._joined

    cdef Characters* characters(self, Documents documents, Py_ssize_t index) except NULL nogil:
        """Return a document's normalised characters, with white space treated as scikit-learn treats it.

        No n-gram reaches over a BREAK, which ends the document, and each word if they are kept apart.
        """
        if not self._tables.read(&documents.items[index], &self._characters, &self._spare):
            refuse_encoding(documents, index)
        cdef const uint32_t* text = self._characters.items
        cdef const uint8_t* properties = &self._tables.properties[0]
        cdef Py_ssize_t i, size = self._characters.size
        cdef uint32_t* out = <uint32_t*>reserve(&self._spare.memory, (5 * size // 2 + 8) * sizeof(uint32_t))
        cdef bint space, space_before = self._analyzer == CHARACTERS_IN_WORDS
        self._spare.items = out
        # Each step writes all that it may need and then keeps a part, since spaces cannot be predicted.
        if self._analyzer == CHARACTERS_IN_WORDS:
            for i in range(size + 1):
                space = i == size or properties[text[i]] & KIND == SPACE
                out[0] = c" "
                out += space ^ space_before
                out[0] = BREAK if space else text[i]
                out += not (space & space_before)
                space_before = space
        else:
            for i in range(size):
                space = properties[text[i]] & KIND == SPACE
                out -= space & space_before
                out[0] = c" " if space & space_before else text[i]
                out += 1
                space_before = space
        out[0] = BREAK
        self._spare.size = out + 1 - self._spare.items
        return &self._spare

    cdef int _split_ascii(self, const Document* document) except -1 nogil:
        """Split an ASCII document into words, or return false if it is not ASCII."""
        if document.encoding != UTF8:
            return False
        make_room(&self._pieces, document.length + 128, 0)
        cdef Py_ssize_t count = find_terms(
            self, <const uint8_t*>document.data, document.length, False, self._max_length, self._pieces.text
        )
        self._pieces.count = max(count, 0)
        return count >= 0

    cdef int _split_any_script(self, const Document* document) except -1 nogil:
        """Split a document in any script into words, or return false if it is not valid UTF-8.

        Most characters are a letter or a separator whatever their neighbours are, and take the fast path of
        ASCII. Any other takes the general path, with its neighbours from one space to the next, since no rule
        acts across a space.
        """
        cdef Py_ssize_t first, stop, start = 0, used = 0, reach = 0, width = max(<int>document.encoding, 1)
        cdef Plain plain
        cdef Document stretch
        while start < document.length:
            make_room(&self._pieces, used + 4 * (document.length - start) + 128, 0)
            plain.end = self._pieces.text + used
            first = stop = self._tables.write_plain(document, start, &plain)
            if stop < document.length:
                while first > start and unit_at(document, first - 1) != c" ":
                    first -= 1
                while plain.end > self._pieces.text + used and (plain.end - 1)[0] != c" ":
                    plain.end -= 1
            used = self._split_plain(used, plain)
            if stop == document.length:
                break
            # Where such characters are frequent, changing over costs more than it saves.
            reach = 0 if first - start >= 64 else 4 * reach + 256
            start = min(stop + reach, document.length)
            while start < document.length and unit_at(document, start) != c" ":
                start += 1
            stretch = Document(<const char*>document.data + first * width, start - first, document.encoding)
            if not self._tables.read(&stretch, &self._characters, &self._spare):
                return False
            if self._symbols:
                self._characters.size = drop_stray_joiners(
                    self._characters.items, self._characters.size, &self._tables.properties[0]
                )
            used = self._split_general(used)
        return True

    cdef Py_ssize_t _split_plain(self, Py_ssize_t used, Plain plain) except -1 nogil:
        """Add the words of the normalised text after the first `used` bytes, and return the bytes then used.
        """
        cdef Pieces* pieces = &self._pieces
        cdef uint8_t* text = pieces.text + used
        cdef Py_ssize_t i, count, length = plain.end - text
        if length == 0:
            return used
        cdef Py_ssize_t max_bytes = self._max_length if plain.is_ascii else length + 128
        count = find_terms(self, text, length, True, max_bytes, text)
        cdef Span* spans = pieces.spans + pieces.count
        if not plain.is_ascii:
            count = limit_characters(text, spans, count, self._min_length, self._max_length)
        for i in range(count if used else 0):
            spans[i].start += used
            spans[i].stop += used
        pieces.count += count
        return used + length

    cdef Py_ssize_t _split_general(self, Py_ssize_t used) except -1 nogil:
        """Add the words of `_characters` one character at a time, by the rules for all scripts and for emoji.

        Their text is written after the first `used` bytes. Return the number of bytes then used.
        """
        cdef Pieces* pieces = &self._pieces
        cdef const uint32_t* text = self._characters.items
        cdef const uint8_t* properties = &self._tables.properties[0]
        cdef Py_ssize_t at, first, i = 0, size = self._characters.size
        cdef int kind
        cdef uint8_t* start
        cdef uint8_t* previous = NULL  # the cluster just before this one, in a script without spaces
        make_room(pieces, used + 4 * size, pieces.count + size)
        cdef uint8_t* out = pieces.text + used
        while i < size:
            if self._symbols and starts_symbol(text, size, properties, i):
                first, start, i = i, out, symbol_end(text, size, properties, i)
                for at in range(first, min(i, first + self._max_length)):
                    out = put_utf8(out, text[at])
                add_piece(pieces, start, out)
                continue
            kind = properties[text[i]] & KIND
            if kind != WORD and kind != UNSPACED:
                i += 1
                continue
            # A word runs over letters and marks; a cluster is one unspaced letter and its marks.
            first, start = i, out
            while True:
                if i - first < self._max_length:
                    out = put_utf8(out, text[i])
                i += 1
                if i == size or not (
                    properties[text[i]] & KIND == MARK or properties[text[i]] & KIND == kind == WORD
                ):
                    break
            if kind == WORD:
                if i - first >= self._min_length:
                    add_piece(pieces, start, out)
            elif self._analyzer == MIXED:
                add_piece(pieces, start, out)
            elif i < size and properties[text[i]] & KIND == UNSPACED:
                if previous != NULL:
                    add_piece(pieces, previous, out)
                previous = start
            else:
                add_piece(pieces, previous if previous != NULL else start, out)
                previous = NULL
        return out - pieces.text

    cdef int _join_words(self) except -1 nogil:
        """Filter the words and put one space between them, so that any n-gram is a single span."""
        cdef Pieces* pieces = &self._pieces
        cdef Pieces* joined = &self._joined
        cdef const uint8_t* words[BLOCK]
        cdef Py_ssize_t[BLOCK] lengths
        cdef Py_ssize_t i, count, needed, first = 0, used = 0
        joined.count = 0
        while first < pieces.count:
            count = min(pieces.count - first, BLOCK)
            if self._filter is not None:
                count = self._filter.apply(pieces.text, pieces.spans + first, count, words, lengths)
            else:
                for i in range(count):
                    words[i] = pieces.text + pieces.spans[first + i].start
                    lengths[i] = pieces.spans[first + i].stop - pieces.spans[first + i].start
            needed = used + count
            for i in range(count):
                needed += lengths[i]
            make_room(joined, needed, joined.count + count)
            for i in range(count):
                if lengths[i] <= PADDING:
                    memcpy(joined.text + used, words[i], PADDING)
                else:
                    memcpy(joined.text + used, words[i], lengths[i])
                add_piece(joined, joined.text + used, joined.text + used + lengths[i])
                used += lengths[i] + 1
                joined.text[used - 1] = c" "
            first += BLOCK
        return 0

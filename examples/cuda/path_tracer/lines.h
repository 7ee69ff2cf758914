// Reads the statements of an OBJ or MTL file: a keyword and its words, on each line.
#pragma once

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

class Lines {
    std::string path, text;
    size_t at = 0;
    int next_number = 1;

    // Lines may end in LF, CRLF or CR, and a backslash joins two.
    std::string take_line() {
        std::string line;
        for (bool goes_on = true; goes_on && at < text.size(); next_number++) {
            const size_t end = std::min(text.find_first_of("\r\n", at), text.size());
            line.append(text, at, end - at);
            at = end + (text.compare(end, 2, "\r\n") ? 1 : 2);
            line.erase(line.find_last_not_of(" \t") + 1);
            goes_on = !line.empty() && line.back() == '\\' && line.find('#') == line.npos;
            if (goes_on) line.back() = ' ';
        }
        return line;
    }

public:
    int number = 0;
    std::string keyword;  // in lower case
    std::string rest;     // all that follows it, since a name may have spaces or a #
    std::vector<std::string> words;

    explicit Lines(const std::string &name) : path(name) {
        FILE *file = fopen(name.c_str(), "rb");
        char chunk[1 << 16];
        for (size_t got; file && text.size() <= 1 << 30 && (got = fread(chunk, 1, sizeof chunk, file));) text.append(chunk, got);
        const int error = !file || ferror(file) ? errno : text.size() > 1 << 30 ? EFBIG : 0;
        if (file) fclose(file);
        if (error) throw std::runtime_error("cannot read " + name + ": " + strerror(error));
        // All that means anything is ASCII, so of UTF-16 the low bytes will do.
        if (!text.compare(0, 2, "\xff\xfe") || !text.compare(0, 2, "\xfe\xff")) {
            std::string narrow;
            for (size_t i = text[0] == '\xff' ? 2 : 3; i < text.size(); i += 2) narrow += text[i];
            text = narrow;
        }
        if (!text.compare(0, 3, "\xef\xbb\xbf")) at = 3;
        text.erase(text.find_last_not_of(std::string("\0\x1a", 2)) + 1);
        if (text.find('\0') != text.npos) throw std::runtime_error(name + ": this is not text; save it as Wavefront OBJ");
    }

    // Moves to the next statement, if there is one.
    bool next() {
        for (keyword.clear(); keyword.empty() && at < text.size();) {
            number = next_number;
            std::istringstream line(take_line());
            rest.clear(), words.clear();
            getline(line >> keyword >> std::ws, rest);
            if (keyword[0] == '#') keyword.clear();
        }
        for (char &letter : keyword) letter = tolower((unsigned char)letter);
        std::istringstream others(rest);
        for (std::string word; others >> word && word[0] != '#';) words.push_back(word);
        return !keyword.empty();
    }

    std::string place(int line) const { return path + ":" + std::to_string(line) + ": "; }
    [[noreturn]] void fail(const std::string &cause) const { throw std::runtime_error(place(number) + cause); }
    void warn(const std::string &cause) const { fprintf(stderr, "%swarning: %s\n", place(number).c_str(), cause.c_str()); }

    double real(size_t index) const {
        if (index >= words.size())
            fail("`" + keyword + "` has " + std::to_string(words.size()) + " numbers, which is too few");
        const std::string &word = words[index];
        char *end;
        const double value = strtod(word.c_str(), &end);
        if (*end == ',') fail("`" + word + "` has a comma; write numbers as 1.5, with spaces between them");
        if (*end || !(fabs(value) < 1e38)) fail("`" + word + "` is not a finite number");
        return value;
    }
};

#include "instances/cli/trial/alignment.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>

namespace velocity::trial {
namespace {

// For each occurrence of an anchor, the index of the piece that follows it.
using Anchors = std::unordered_map<std::string_view, std::vector<std::size_t>>;
using WordCounts = std::unordered_map<std::string_view, std::size_t>;

bool is_in_word(unsigned char byte) { return byte > 0x7f || std::isalnum(byte) != 0; }

WordCounts count_words(std::string_view text) {
  WordCounts counts;
  for (const std::string_view word : words_of(text)) ++counts[word];
  return counts;
}

WordCounts find_common_words(std::span<const std::string_view> texts) {
  WordCounts common = count_words(texts.front());
  for (const std::string_view text : texts.subspan(1)) {
    WordCounts counts = count_words(text);
    std::erase_if(common, [&](const auto& entry) { return counts[entry.first] != entry.second; });
  }
  return common;
}

std::vector<std::string_view> cut(std::string_view text, const Anchors& anchors,
                                  std::size_t count) {
  std::vector<std::string_view> pieces(count);
  WordCounts seen;
  std::size_t index = 0;
  const char* begin = text.begin();
  for (const std::string_view word : words_of(text)) {
    const auto anchor = anchors.find(word);
    if (anchor == anchors.end()) continue;
    pieces[index] = {begin, word.end()};
    begin = word.end();
    index = anchor->second[seen[word]++];
  }
  pieces[index] = {begin, text.end()};
  return pieces;
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  const char* end = text.begin();
  for (const char* begin; (begin = std::find_if(end, text.end(), is_in_word)) != text.end();) {
    end = std::find_if_not(begin, text.end(), is_in_word);
    words.emplace_back(begin, end);
  }
  return words;
}

std::vector<std::vector<std::string_view>> align(std::span<const std::string_view> texts) {
  const WordCounts common = find_common_words(texts);
  Anchors anchors;
  std::size_t count = 1;
  for (const std::string_view word : words_of(texts.front())) {
    if (common.contains(word)) anchors[word].push_back(count++);
  }
  std::vector<std::vector<std::string_view>> pieces;
  for (const std::string_view text : texts) pieces.push_back(cut(text, anchors, count));
  return pieces;
}

}  // namespace velocity::trial

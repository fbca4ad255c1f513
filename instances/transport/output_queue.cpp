#include "instances/transport/output_queue.h"

#include <algorithm>

#include "core/system/files.h"

namespace velocity {
namespace {

constexpr std::size_t kTextBytesUsual = 384;
constexpr std::size_t kBlockBytesMin = 16 * kKiB;
// So that one endless response to a stalled client cannot take the spool from everyone else.
constexpr std::uint64_t kSpoolShares = 4;

}  // namespace

struct OutputQueue::SpoolFile : FileContent {
  Spool::Charge charge;
  std::uint64_t size = 0;
  bool broken = false;
};

std::string_view OutputQueue::Segment::bytes() const {
  if (loan) return loan->bytes().substr(begin, size());
  return std::string_view{content ? content->bytes : text}.substr(begin, size());
}

OutputQueue::Segment& OutputQueue::append() {
  segments_.emplace_back();
  if (unspilled_ == segments_.end()) --unspilled_;
  last_is_open_ = false;
  return segments_.back();
}

OutputQueue::Position OutputQueue::erase(Position position) {
  if (position == unspilled_) ++unspilled_;
  if (position->loan) {
    --loans_;
    give_back(std::move(*position->loan));
  }
  if (std::next(position) == segments_.end()) last_is_open_ = false;
  return segments_.erase(position);
}

void OutputQueue::give_back(Loan loan) {
  if (downstream_ != nullptr) downstream_->push(std::move(loan), 0);
}

std::uint64_t OutputQueue::count_bytes() const {
  std::uint64_t bytes = 0;
  for (const Segment& segment : segments_) bytes += segment.size();
  return bytes;
}

std::string& OutputQueue::text() {
  if (!last_is_open_) append().text.reserve(kTextBytesUsual);
  last_is_open_ = true;
  return segments_.back().text;
}

void OutputQueue::push(Loan loan, std::size_t length) {
  if (length == 0 && loans_ == 0) return give_back(std::move(loan));
  Segment& segment = append();
  segment.loan = std::move(loan);
  segment.end = length;
  ++loans_;
}

void OutputQueue::push(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                       std::uint64_t length) {
  if (length == 0) return;
  Segment& segment = append();
  segment.content = std::move(content);
  segment.begin = offset;
  segment.end = offset + length;
}

std::optional<OutputQueue::FileRange> OutputQueue::front_file() const {
  const Segment& front = segments_.front();
  if (!front.is_file()) return std::nullopt;
  return FileRange{front.content->file.borrow(), front.begin, front.size()};
}

OutputQueue::Gathered OutputQueue::gather(std::span<iovec> pieces) {
  last_is_open_ = false;
  Gathered gathered;
  for (const Segment& segment : segments_) {
    if (segment.size() == 0) continue;
    gathered.more_follows = segment.is_file() || gathered.pieces == pieces.size();
    if (gathered.more_follows) break;
    const std::string_view bytes = segment.bytes();
    pieces[gathered.pieces++] = {const_cast<char*>(bytes.data()), bytes.size()};
    gathered.bytes += bytes.size();
  }
  return gathered;
}

void OutputQueue::consume(std::uint64_t bytes) {
  while (!segments_.empty() && segments_.front().size() <= bytes) {
    bytes -= segments_.front().size();
    erase(segments_.begin());
  }
  if (bytes > 0) segments_.front().begin += bytes;
}

void OutputQueue::pass_on(std::uint64_t bytes) {
  while (bytes > 0) {
    const Segment& front = segments_.front();
    const std::uint64_t length = std::min(bytes, front.size());
    if (front.loan) {
      downstream_->push(front.loan->slice(front.begin, length), length);
    } else if (front.content) {
      downstream_->push(front.content, front.begin, length);
    } else {
      downstream_->text() += front.bytes().substr(0, length);
    }
    consume(length);
    bytes -= length;
  }
}

void OutputQueue::clear() {
  while (!segments_.empty()) erase(segments_.begin());
}

// The framing between loans goes too, so that many small writes become a few segments.
Result<> OutputQueue::spill() {
  if (feeder_ != nullptr) feeder_->on_spill();
  while (loans_ > 0) {
    if (unspilled_->content) {
      ++unspilled_;
      continue;
    }
    const std::string_view bytes = unspilled_->bytes();
    if (!bytes.empty() && !spill_to_memory(bytes)) {
      const Result<bool> stored = spill_to_file(bytes);
      if (!stored.value_or(false)) {
        tell_lenders_of_hold();
        return stored.map([](bool) {});
      }
    }
    erase(unspilled_);
  }
  return {};
}

void OutputQueue::tell_lenders_of_hold() {
  for (auto segment = unspilled_; segment != segments_.end(); ++segment) {
    if (!segment->loan) continue;
    segment->loan->lender().on_held();
    if (feeder_ == nullptr) return;  // Then all are from one lender.
  }
}

bool OutputQueue::spill_to_memory(std::string_view bytes) {
  if (unspilled_ != segments_.begin()) {
    Segment& previous = *std::prev(unspilled_);
    if (previous.charge && previous.text.size() + bytes.size() <= previous.charge->bytes()) {
      previous.text += bytes;
      return true;
    }
  }
  Spool::Charge charge{spool_, Spool::Medium::kMemory};
  if (!charge.add(std::max(bytes.size(), kBlockBytesMin))) return false;
  Segment& block = *segments_.emplace(unspilled_);
  block.text.reserve(charge.bytes());
  block.text = bytes;
  block.charge.emplace(std::move(charge));
  return true;
}

Result<bool> OutputQueue::spill_to_file(std::string_view bytes) {
  // The streams of a connection share one file, and so one share of the spool.
  std::weak_ptr<SpoolFile>& current = (downstream_ != nullptr ? downstream_ : this)->spool_file_;
  std::shared_ptr<SpoolFile> file = current.lock();
  if (!file) {
    file = std::make_shared<SpoolFile>(SpoolFile{{}, {spool_, Spool::Medium::kFile}});
    current = file;
  }
  if (file->broken || file->size >= spool_.bytes_max() / kSpoolShares ||
      !file->charge.add(bytes.size())) {
    return false;
  }
  if (!file->file) {
    auto created = spool_.create_file(Spool::Medium::kFile);
    if (!created) return fail(created.error());
    file->file = std::move(*created);
  }
  if (auto written = write_all(file->file.borrow(), bytes); !written) {
    file->broken = true;
    return fail("cannot write to {}: {}", spool_.directory(), written.error().message);
  }

  if (unspilled_ == segments_.begin() || std::prev(unspilled_)->content != file ||
      std::prev(unspilled_)->end != file->size) {
    segments_.insert(unspilled_, Segment{.content = file, .begin = file->size});
  }
  file->size += bytes.size();
  std::prev(unspilled_)->end = file->size;
  return true;
}

}  // namespace velocity

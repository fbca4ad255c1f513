#include "instances/server/transport/output_queue.h"

#include <algorithm>

namespace velocity {
namespace {

// All have one size, which the allocator has a class for, so they take no more than is counted.
constexpr std::size_t kBlockBytes = 32 * kKiB;
constexpr std::size_t kWriteBytesMax = 256 * kKiB;
// So that one endless response to a stalled client cannot take the spool from everyone else.
constexpr std::uint64_t kSpoolShares = 4;
// Room for all that a worker lends at once, with its framing.
constexpr std::size_t kUnchargedSegmentsMax = 1024;

}  // namespace

// Its bytes never move, since a send may point into them while more are added.
struct OutputQueue::Block : FileContent {
  explicit Block(Spool& spool) : total{spool.total()}, memory{spool.memory()} {
    bytes.reserve(room());
    total.set(kBlockBytes);
    memory.set(kBlockBytes);
  }
  // A string ends with a null.
  [[nodiscard]] std::size_t room() const { return kBlockBytes - 1 - bytes.size(); }

  Spool::Charge total;
  Spool::Charge memory;
};

// A helper writes a copy of the first unspilled bytes, so the client may read on or leave
// meanwhile.
struct OutputQueue::PendingWrite {
  explicit PendingWrite(Spool& spool) : memory{spool.memory()} {}

  std::shared_ptr<SpoolFile> file;
  std::shared_ptr<SpoolFile::Write> write = std::make_shared<SpoolFile::Write>();
  Spool::Charge memory;
  std::uint64_t begin = 0;  // In the file, of the bytes that are still in the queue.
  std::uint64_t end = 0;
  std::optional<Result<>> result;
};

OutputQueue::OutputQueue(Spool& spool, std::function<void()> on_written, OutputQueue* downstream)
    : spool_{spool}, on_written_{std::move(on_written)}, downstream_{downstream} {}

OutputQueue::~OutputQueue() = default;

std::string_view OutputQueue::Segment::bytes() const {
  if (loan) return loan->bytes().substr(begin, size());
  return std::string_view{content ? content->bytes : text}.substr(begin, size());
}

OutputQueue::Segment& OutputQueue::append() {
  close_text();
  segments_.emplace_back();
  if (unspilled_ == segments_.end()) --unspilled_;
  return segments_.back();
}

void OutputQueue::close_text() {
  if (std::exchange(last_is_open_, false)) bytes_ += segments_.back().text.size();
}

OutputQueue::Position OutputQueue::erase(Position position) {
  if (position == unspilled_) ++unspilled_;
  if (std::next(position) == segments_.end()) close_text();
  bytes_ -= position->size();
  if (position->loan) {
    --loans_;
    give_back(std::move(*position->loan));
  }
  const auto next = segments_.erase(position);
  if (segments_charge_.bytes() > 0) charge_segments();
  return next;
}

void OutputQueue::give_back(Loan loan) {
  if (downstream_ != nullptr) downstream_->push(std::move(loan), 0);
}

std::string& OutputQueue::text(std::size_t bytes_expected) {
  if (!last_is_open_) append().text.reserve(bytes_expected);
  last_is_open_ = true;
  return segments_.back().text;
}

void OutputQueue::push(Loan loan, std::size_t length) {
  if (length == 0 && loans_ == 0) return give_back(std::move(loan));
  Segment& segment = append();
  segment.loan = std::move(loan);
  segment.end = length;
  bytes_ += length;
  ++loans_;
}

void OutputQueue::push(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                       std::uint64_t length) {
  if (length == 0) return;
  Segment& segment = append();
  segment.content = std::move(content);
  segment.begin = offset;
  segment.end = offset + length;
  bytes_ += length;
}

void OutputQueue::push_message(std::shared_ptr<const FileContent> content, std::uint64_t offset,
                               std::uint64_t length) {
  if (empty() || content->file || length == 0 || length > sizeof(Segment)) {
    return push(std::move(content), offset, length);
  }
  text() += std::string_view{content->bytes}.substr(offset, length);
}

std::optional<OutputQueue::FileRange> OutputQueue::front_file() const {
  const Segment& front = segments_.front();
  if (!front.is_file()) return std::nullopt;
  return FileRange{front.content->file.borrow(), front.begin, front.size()};
}

OutputQueue::Gathered OutputQueue::gather(std::span<iovec> pieces) {
  close_text();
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

void OutputQueue::consume(std::uint64_t bytes) { remove(segments_.begin(), bytes); }

// Empty segments that follow go too.
void OutputQueue::remove(Position position, std::uint64_t bytes) {
  while (position != segments_.end()) {
    const std::uint64_t length = std::min(bytes, position->size());
    if (pending_ && position == unspilled_) {
      pending_->begin += length;
      if (pending_->begin >= pending_->end) pending_.reset();
    }
    position->begin += length;
    bytes -= length;
    bytes_ -= length;
    if (position->size() > 0) return;
    position = erase(position);
  }
}

void OutputQueue::pass_on(std::uint64_t bytes) {
  // Text is freed only as a whole, so it must stop growing once some of it has left.
  if (segments_.size() == 1) close_text();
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
  pending_.reset();
  while (!segments_.empty()) erase(segments_.begin());
}

Result<> OutputQueue::spill() {
  if (feeder_ != nullptr) feeder_->on_spill();
  Result<> written = conclude_write();
  charge_segments();
  if (written && !pending_ && has_room_for_segments()) {
    while (find_unspilled()) {
      if (spill_to_memory()) continue;
      begin_write();
      break;
    }
  }
  tell_lenders_of_hold();
  return written;
}

// Streams that take turns at a block or a file need a segment for each write, however short.
void OutputQueue::charge_segments() {
  const std::size_t excess = segments_.size() - std::min(segments_.size(), kUnchargedSegmentsMax);
  segments_charge_.set(excess * sizeof(Segment));
}

bool OutputQueue::has_room_for_segments() const {
  return segments_charge_.bytes() == 0 || spool_.memory_room() > 0;
}

// The framing between loans goes too, so that many small writes become a few segments. Other short
// text is not worth moving.
bool OutputQueue::find_unspilled() {
  while (unspilled_ != segments_.end()) {
    const auto next = std::next(unspilled_);
    const bool is_short_text = unspilled_->is_text() && unspilled_->text.size() <= kTextBytesUsual;
    if (is_short_text && next == segments_.end()) return false;
    if (unspilled_->content || (is_short_text && next->content)) {
      unspilled_ = next;
    } else if (unspilled_->size() == 0) {
      erase(unspilled_);
    } else {
      return true;
    }
  }
  return false;
}

void OutputQueue::tell_lenders_of_hold() {
  for (auto segment = unspilled_; segment != segments_.end(); ++segment) {
    if (!segment->loan) continue;
    segment->loan->lender().on_held();
    if (feeder_ == nullptr) return;  // Then all are from one lender.
  }
}

bool OutputQueue::spill_to_memory() {
  std::shared_ptr<Block> block = connection().block_.lock();
  if (!block || block->room() == 0) {
    if (!spool_.has_memory_for(kBlockBytes) || spool_.total().room() < kBlockBytes) return false;
    connection().block_ = block = std::make_shared<Block>(spool_);
  }
  const std::string_view bytes = unspilled_->bytes().substr(0, block->room());
  const std::size_t offset = block->bytes.size();
  block->bytes += bytes;
  replace_unspilled(std::move(block), offset, bytes.size());
  return true;
}

void OutputQueue::begin_write() {
  if (!spool_.has_files()) return;
  std::shared_ptr<SpoolFile> file = connection().file_.lock();
  if (!file) connection().file_ = file = std::make_shared<SpoolFile>(spool_, Spool::Medium::kFile);
  const std::uint64_t share = spool_.total().bytes_max / kSpoolShares;
  if (file->is_broken() || file->size() >= share) return;
  const std::uint64_t bytes_max =
      std::min({std::clamp<std::uint64_t>(spool_.memory_room(), kBlockBytes, kWriteBytesMax),
                share - file->size(), spool_.total().room()});
  if (bytes_max == 0) return;

  auto pending = std::make_unique<PendingWrite>(spool_);
  std::string bytes;
  bytes.reserve(bytes_max);
  for (auto segment = unspilled_;
       segment != segments_.end() && !segment->content && bytes.size() < bytes_max; ++segment) {
    bytes += segment->bytes().substr(0, bytes_max - bytes.size());
  }
  pending->memory.set(bytes_max);
  pending->begin = file->size();
  pending->end = file->size() + bytes.size();
  pending->file = file;
  pending->write->add(std::move(bytes));
  pending->write->on_done = [this](const Result<>& result) {
    pending_->result = result;
    on_written_();
  };
  if (file->append_on_disk(pending->write)) pending_ = std::move(pending);
}

Result<> OutputQueue::conclude_write() {
  if (!pending_ || !pending_->result) return {};
  const std::unique_ptr<PendingWrite> done = std::move(pending_);
  return done->result->map(
      [&] { replace_unspilled(done->file, done->begin, done->end - done->begin); });
}

void OutputQueue::replace_unspilled(std::shared_ptr<const FileContent> content,
                                    std::uint64_t offset, std::uint64_t length) {
  if (unspilled_ == segments_.begin() || std::prev(unspilled_)->content != content ||
      std::prev(unspilled_)->end != offset) {
    segments_.insert(unspilled_, Segment{.content = std::move(content), .begin = offset});
  }
  std::prev(unspilled_)->end = offset + length;
  bytes_ += length;
  remove(unspilled_, length);
}

}  // namespace velocity

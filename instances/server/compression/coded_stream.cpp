#include "instances/server/compression/coded_stream.h"

namespace velocity {
namespace {

// About a third of a millisecond. For less, the way to a thread and back is not worth it.
constexpr std::size_t kPieceOnLoopBytesMax = 32 * kKiB;

}  // namespace

CodedStream::CodedStream(StreamEncoders& encoders, Sink& sink, Coding coding,
                         std::optional<std::uint64_t> length)
    : encoders_{encoders},
      sink_{&sink},
      encoder_{Encoder::create(coding, Encoder::Effort::kFast, length)},
      bytes_left_{length} {
  ++encoders_.in_use;
}

void CodedStream::write(std::string_view bytes, std::optional<Loan> loan) {
  bytes = bytes.substr(0, bytes_left_.value_or(bytes.size()));
  // A loan of surplus bytes still waits its turn, or the worker would overwrite earlier ones.
  if (bytes.empty() && !loan) return;
  if (bytes_left_) *bytes_left_ -= bytes.size();
  Piece& piece = waiting_.emplace_back(Piece{.loan = std::move(loan), .plain_size = bytes.size()});
  waiting_bytes_ += bytes.size();
  if (!piece.loan) piece.bytes = bytes;
  if (bytes_left_ == 0 && !bytes.empty()) piece.then = Encoder::Then::kFinish;
  advance();
}

void CodedStream::finish(bool is_whole) {
  is_finished_ = true;
  if (is_whole && !bytes_left_) waiting_.push_back({.then = Encoder::Then::kFinish});
  advance();
}

void CodedStream::abandon() {
  sink_ = nullptr;
  encoding_.reset();
  release_encoder();
  waiting_.clear();
}

void CodedStream::advance() {
  const auto self = shared_from_this();  // The sink may let go of it.
  while (!encoding_ && !waiting_.empty()) {
    const Piece& piece = waiting_.front();
    if (piece.plain_size > kPieceOnLoopBytesMax) return encode_on_helper();
    std::string coded;
    if (piece.plain_size > 0 || piece.then == Encoder::Then::kFinish) {
      encoder_->encode(piece.plain(), piece.then, coded);
    }
    lend_first(std::move(coded));
  }
  if (is_finished_ && waiting_.empty() && sink_ != nullptr) sink_->on_stream_end();
}

// The helper gets a copy, since the loan ends when the client goes.
void CodedStream::encode_on_helper() {
  const Piece& piece = waiting_.front();
  const auto coded = std::make_shared<std::string>();
  encoding_ = std::make_shared<uring::HelperThreads::Callback>([this, coded] {
    const auto self = shared_from_this();
    encoding_.reset();
    lend_first(std::move(*coded));
    advance();
  });
  encoders_.helpers.run([encoder = encoder_, plain = std::string{piece.plain()}, then = piece.then,
                         coded] { encoder->encode(plain, then, *coded); },
                        encoding_);
}

void CodedStream::lend_first(std::string coded) {
  Piece& piece = lent_.emplace_back(std::move(waiting_.front()));
  waiting_.pop_front();
  waiting_bytes_ -= piece.plain_size;
  piece.bytes = std::move(coded);
  const bool is_last = piece.then == Encoder::Then::kFinish;
  if (is_last) release_encoder();
  self_while_lent_ = shared_from_this();
  sink_->on_coded(Loan{*this, piece.bytes});
  if (is_last) sink_->on_last_coded();
}

void CodedStream::release_encoder() {
  if (std::exchange(encoder_, nullptr)) --encoders_.in_use;
}

void CodedStream::on_returned(std::size_t) {
  // Both end only when this has done with its members.
  const auto self = lent_.size() == 1 ? std::move(self_while_lent_) : nullptr;
  const std::optional<Loan> loan = std::move(lent_.front().loan);
  lent_.pop_front();
}

void CodedStream::on_held() {
  const auto piece = std::ranges::find_if(lent_, [](const Piece& one) { return !!one.loan; });
  if (piece != lent_.end()) piece->loan->lender().on_held();
}

}  // namespace velocity

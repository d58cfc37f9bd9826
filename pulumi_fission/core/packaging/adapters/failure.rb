# frozen_string_literal: true

module FissionAdapter
  # Loads the user's code so that a failure is kept, with its cause. To raise would fail the specialize call, which
  # Fission then repeats in pod after pod.
  module Failure
    NOT_LOADED = 'The function could not be loaded. See its log.'
    RETRY_SECONDS = 10
    MAX_CAUSE_BYTES = 16 * 1024
    LOADER_FRAME = %r{\A<internal:|/(kernel_require|bundled_gems)\.rb:|/(\d+_)?#{STEM}(_rack|_front|_failure|_time_limit)?\.rb:}

    # An error whose message is reported as it is, with no traceback.
    class Unusable < StandardError; end

    class << self
      # Why the code is not loaded, if it is not.
      attr_reader :cause

      # Gives what the block gives, or nil if it fails.
      def attempt
        on_sigterm = trap('TERM', 'DEFAULT').tap { |found| trap('TERM', found) }
        yield.tap { @cause = nil }
      rescue SignalException
        raise
      rescue Exception => e # `exit`, `abort` and a syntax error are no StandardError
        trap('TERM', on_sigterm)
        keep(cause_of(e))
        nil
      end

      def retry? = @cause && now >= @retry_at
      def call(_env = nil) = Front.plain_text(500, NOT_LOADED)

      private

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

      def keep(cause)
        STDERR.write("The function could not be loaded:\n#{cause}") unless cause == @cause
        @cause = cause
        @retry_at = now + RETRY_SECONDS
      end

      def cause_of(error)
        chain = Enumerator.produce(error, &:cause).take_while(&:itself)
        text = error.is_a?(Unusable) ? "#{error.message}\n" : chain.map { |each| describe(each) }.join
        text = [File.realpath(ROOT), ROOT].reduce(text.b) { |all, folder| all.gsub("#{folder}/".b, '') }
        text = text.gsub(SETTINGS['file'].b, SETTINGS['copy_of'].b) if SETTINGS['copy_of']
        (text[-MAX_CAUSE_BYTES..] || text).force_encoding('UTF-8').scrub('')
      end

      # As Ruby prints it, down to the outermost frame in the user's folder.
      def describe(error)
        frames = Array(error.backtrace).grep_v(LOADER_FRAME)
        outermost = frames.rindex { |frame| frame.start_with?(ROOT, File.realpath(ROOT)) } || -1
        first, *rest = frames.first(outermost + 1).map(&:b)
        head = [first, "#{error.message.to_s.b.rstrip} (#{error.class})"].compact.join(': ')
        "#{[head, *rest].join("\n\tfrom ")}\n"
      end
    end
  end
end

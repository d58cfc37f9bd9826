# frozen_string_literal: true

module FissionAdapter
  # Wraps the image's server: answers a deployer's probe, and adds the revision header to every answer.
  module Front
    PROBE_STATUS = 226
    REVISION_HEADER = 'X-App-Revision'

    class << self
      # `servers` are the image's Rack builders. With an `application`, they no longer get any request.
      def wrap_servers(servers, application = nil)
        @revision = read_setting('revision', /\A[!-~]+\z/)
        @secret_names = Dir.glob('*/*/', base: SECRETS).map { |folder| File.basename(folder) }.sort
        servers.each do |server|
          behind = application || server.method(:call)
          server.define_singleton_method(:call) { |env| Front.call(env, behind) }
        end
      end

      def call(env, behind)
        token = env['HTTP_X_FISSION_APP_PROBE']
        status, headers, body = token.nil? || token.empty? ? behind.call(env) : answer_probe(token)
        [status, with_revision(headers), body]
      end

      def with_revision(headers)
        headers.to_h.reject { |name, _| REVISION_HEADER.casecmp?(name.to_s) }.merge(REVISION_HEADER => @revision)
      end

      def plain_text(status, text, headers = {})
        [status, { 'Content-Type' => 'text/plain; charset=utf-8', 'Content-Length' => text.bytesize.to_s, **headers }, [text]]
      end

      # A setting that the code was packaged with, unless a mounted Secret has a newer value.
      def read_setting(name, pattern)
        key = SETTINGS["#{name}_key"]
        files = key.empty? ? [] : Dir.glob("*/*/#{key}", base: SECRETS)
        files.map { |file| File.binread(File.join(SECRETS, file)).strip }.grep(pattern).last || SETTINGS[name]
      end

      private

      def answer_probe(token)
        report = "#{[Failure.cause ? 'failed' : 'loaded', *@secret_names].join(' ')}\n#{Failure.cause}"
        # Closing makes the router let go of a pod that is being replaced.
        plain_text(PROBE_STATUS, deployer?(token) ? report : '', 'Cache-Control' => 'no-store', 'Connection' => 'close')
      end

      def deployer?(token)
        require 'digest' # only now, so that the function's own version of the gem wins
        wanted = SETTINGS['token_sha256']
        Digest::SHA256.hexdigest(token).each_byte.with_index.sum { |byte, at| byte ^ wanted.getbyte(at).to_i }.zero?
      end
    end
  end
end

# frozen_string_literal: true

# Behaves as the server of Fission's ruby-env image: Rack 2, one request at a time.

require 'forwardable'
require 'json'
require 'logger'
require 'rack'
require 'fission_local/http'

module Fission
  class Request < Rack::Request
    def headers
      prefixed('HTTP_').transform_keys { |name| name.split('_').map(&:capitalize).join('-') }
    end

    def path_parameters = prefixed('HTTP_X_FISSION_PARAMS_').transform_keys(&:downcase)
    def params = @params ||= super.merge(path_parameters)

    private

    def prefixed(prefix)
      env.filter_map { |name, value| [name.delete_prefix(prefix), value] if name.start_with?(prefix) }.sort.to_h
    end
  end

  Context = Struct.new(:env) do
    def request = @request ||= Request.new(env)
    def logger = request.logger
  end

  module Specializer
    def self.call(_env) = Pod.specialize(File.join(ENV.fetch('USERFUNCVOL'), 'user'), 'handler')
  end

  module V2
    module Specializer
      def self.call(env) = Pod.specialize(*JSON.parse(env['rack.input'].read).values_at('filepath', 'functionName'))
    end
  end

  module Pod
    extend self

    # As in Rack's URLMap, these match with any method, with doubled slashes, and with anything beneath them.
    def call(env)
      case env['PATH_INFO'].squeeze('/')
      when %r{\A/healthz(/|\z)} then [200, {}, []]
      when %r{\A/specialize(/|\z)} then Specializer.call(env)
      when %r{\A/v2/specialize(/|\z)} then V2::Specializer.call(env)
      else invoke(Context.new(env))
      end
    end

    def specialize(path, name)
      File.directory?(path) ? load_folder(path) : Kernel.load(path)
      @handler = TOPLEVEL_BINDING.receiver.method(name)
      [201, {}, []]
    end

    private

    # Every Ruby file outside vendor runs, tests included.
    def load_folder(path)
      vendored = Dir.glob('vendor/bundle/ruby/*/{extensions/*/*/*,gems/*/lib}', base: path)
      $LOAD_PATH.unshift(*vendored.map { |folder| File.join(path, folder) })
      Dir.glob('**/*.rb', base: path).grep_v(/\Avendor/).each { |file| Kernel.load(File.join(path, file)) }
    end

    # Any array is taken for a Rack triple, and anything else is only turned into text.
    def invoke(context)
      result = @handler.arity.positive? ? @handler.call(context) : @handler.call
      result.is_a?(Array) ? result : [200, {}, [result]]
    rescue StandardError => e
      context.logger.error("Function failed - #{e.full_message(highlight: false)}")
      FissionLocal::Http::FAILURE
    end
  end
end

$stdout.sync = true
FissionLocal::Http.new(Rack::Builder.new { run Fission::Pod }).serve(Integer(ENV.fetch('RUNTIME_PORT')))

# /price/MICROSECONDS sleeps that long, and /stack answers with the stack of that sleep.
require 'action_controller/railtie'

class Shop < Rails::Application
  config.eager_load = true
  config.cache_classes = true
  config.secret_key_base = 'unused'
  config.logger = Logger.new(nil)
end

class PricesController < ActionController::Base
  def show
    render plain: fetch_price(params[:nap])
  end

  private

  def fetch_price(nap)
    nap ? sleep(nap.to_i / 1e6) : caller_locations(0).map(&:label).join("\n")
  end
end

Shop.initialize!
Shop.routes.draw do
  get 'price/:nap', to: 'prices#show'
  get 'stack', to: 'prices#show'
end
run Shop

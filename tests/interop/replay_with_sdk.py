"""Sends logged requests again through an official SDK: replay_with_sdk.py API BASE_URL < LOG.

API is anthropic, openai or embeddings.

The SDK refuses a request with a field that it does not know, and a reply that is not exactly of its types.
"""

import json
import sys

from anthropic import Anthropic
from openai import OpenAI

api, url = sys.argv[1:]
requests = [json.loads(line) for line in sys.stdin]
for request in requests:
    if api == "anthropic":
        Anthropic(base_url=url, api_key="none", _strict_response_validation=True).messages.create(**request)
    elif api == "embeddings":
        OpenAI(base_url=url, api_key="none", _strict_response_validation=True).embeddings.create(**request)
    else:
        OpenAI(base_url=url, api_key="none", _strict_response_validation=True).chat.completions.create(**request)
print(len(requests))

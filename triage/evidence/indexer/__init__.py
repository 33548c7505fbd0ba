"""A tenant's OpenSearch or Elasticsearch cluster, such as the Wazuh indexer."""

"""The cluster driver: the stages as services, joined by Kafka topics and the store."""
